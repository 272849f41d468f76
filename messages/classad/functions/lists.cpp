// Functions over a list's items.

#include <algorithm>

#include "messages/classad/functions/function.hpp"
#include "messages/classad/functions/totals.hpp"

namespace kettle::classad {
namespace {

Cell size(const Call& call) {
  const Cell value = call[0];
  switch (value.kind) {
    case Kind::string: return integer_cell(std::ssize(string_in(value)));
    case Kind::list: return integer_cell(std::ssize(items_in(value)));
    case Kind::ad: {
      const Value copy = call.evaluator.owned(value);
      return copy.is_error() ? error_cell : integer_cell(std::ssize(ad_in(cell_of(copy)).own()));
    }
    default: return undefined_or_error(value);
  }
}

template <Operator Equality>
Cell member(const Call& call) {
  const Cell wanted = call[0];
  const Cell list = call[1];
  const bool strict = Equality == Operator::equal;
  if (list.kind == Kind::undefined || (strict && wanted.kind == Kind::undefined)) return undefined_cell;
  if (list.kind != Kind::list || wanted.kind == Kind::list || wanted.kind == Kind::ad) return error_cell;
  if (strict && wanted.kind == Kind::error) return error_cell;
  return boolean_cell(std::ranges::any_of(items_in(list), [&](const Expr& item) {
    return is_true(call.evaluator.apply(Equality, call.item(list, item), wanted));
  }));
}

template <Total Wanted>
Cell total(const Call& call) {
  const Cell list = call[0];
  if (list.kind != Kind::list) return undefined_or_error(list);
  Tally tally(Wanted);
  for (const Expr& item : items_in(list)) {
    const Cell value = call.item(list, item);
    if (value.kind == Kind::undefined) continue;
    if (!is_number(value)) return error_cell;
    tally.add(value);
  }
  return tally.result(integer_cell(0));
}

Operator comparison_named(std::string_view name) {
  if (name == "is") return Operator::is;
  if (name == "isnt") return Operator::is_not;
  for (const Operator op : {Operator::equal, Operator::not_equal, Operator::less, Operator::less_or_equal,
                            Operator::greater, Operator::greater_or_equal}) {
    if (name == syntax_of(op).text) return op;
  }
  return Operator::none;
}

/// `Decisive` is the outcome that settles the matter: true for any, and false for all.
template <bool Decisive>
Cell compare_each(const Call& call) {
  const Cell name = call[0];
  if (name.kind != Kind::string) return undefined_or_error(name);
  const Operator op = comparison_named(string_in(name));
  if (op == Operator::none) return error_cell;
  const Cell list = call[1];
  if (list.kind != Kind::list) return undefined_or_error(list);
  const Cell other = call[2];
  for (const Expr& item : items_in(list)) {
    const Cell outcome = call.evaluator.apply(op, call.item(list, item), other);
    if (outcome.kind == Kind::error) return outcome;
    if (is_true(outcome) == Decisive) return boolean_cell(Decisive);
  }
  return boolean_cell(!Decisive);
}

constexpr auto functions = std::to_array<Function>({
    {"size", 1, 1, size},
    {"member", 2, 2, member<Operator::equal>},
    {"identicalMember", 2, 2, member<Operator::is>},
    {"sum", 1, 1, total<Total::sum>},
    {"avg", 1, 1, total<Total::average>},
    {"min", 1, 1, total<Total::least>},
    {"max", 1, 1, total<Total::greatest>},
    {"anyCompare", 3, 3, compare_each<true>},
    {"allCompare", 3, 3, compare_each<false>},
});

}  // namespace

std::span<const Function> list_functions() { return functions; }

}  // namespace kettle::classad
