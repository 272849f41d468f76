// Type tests, and the functions that work on expressions rather than on values.

#include <algorithm>
#include <map>
#include <unordered_set>

#include "messages/classad/functions/function.hpp"
#include "messages/classad/functions/regex.hpp"
#include "messages/classad/internal/parser.hpp"
#include "messages/text.hpp"

namespace kettle::classad {
namespace {

constexpr std::uint64_t steps_per_parsed_byte = 16;
constexpr std::size_t bytes_per_parsed_term = 64;
/// A syntax error unwinds the parser's stack, where each byte of the text may have added a level.
constexpr std::uint64_t steps_per_unwound_level = 1'000;

template <Kind Wanted>
Cell is_kind(const Call& call) {
  return boolean_cell(call[0].kind == Wanted);
}

Cell if_then_else(const Call& call) {
  const Cell condition = truth_of(call[0]);
  return condition.kind == Kind::boolean ? call[condition.integer != 0 ? 1 : 2] : condition;
}

Cell debug(const Call& call) { return call[0]; }

Cell eval(const Call& call) {
  const Cell source = call.as_text(call[0]);
  if (source.kind != Kind::string) return error_cell;
  const std::string_view text = string_in(source);
  if (!call.evaluator.spend(text.size() * steps_per_parsed_byte)) return error_cell;
  Result<Expr> expr = parse_evaluated(text);
  if (!expr) {
    call.evaluator.spend((1 + std::min(text.size(), limits::nesting)) * steps_per_unwound_level);
    return error_cell;
  }
  if (!call.evaluator.allocate(extent_of(cell_of(*expr)).terms * bytes_per_parsed_term)) return error_cell;
  return call.evaluator.value_of_kept(std::move(*expr), call.scope);
}

Cell unparse(const Call& call) {
  const Cell argument = cell_of(call.arguments[0].expr);
  if (!names_attribute(argument)) return error_cell;
  const Expr* expr = call.evaluator.definition_of(argument, call.scope).expr;
  return expr == nullptr ? call.evaluator.keep_string("") : call.printed(cell_of(*expr));
}

/// Collects the references that an ad cannot answer. Unlike `references`, it is exact and has a budget.
class Unresolved {
 public:
  Unresolved(Evaluator& evaluator, ScopeId scope) : evaluator_(evaluator), scope_(scope) {}

  /// In alphabetical order, in which `TARGET.x` counts under T though it is given as `x`.
  std::vector<std::string> in(const Expr& start) && {
    pending_.push_back(&start);
    while (!pending_.empty()) {
      const Expr* next = pending_.back();
      pending_.pop_back();
      walk(cell_of(*next));
    }
    std::vector<std::string> names;
    for (auto& entry : found_) names.push_back(std::move(entry.second));
    return names;
  }

 private:
  static constexpr std::uint64_t steps_per_name = 64;

  void walk(Cell cell) {
    if (!evaluator_.spend(2)) return;
    if (is_reference(bound(cell))) {
      reference(cell, "");
    } else if (cell.kind == Kind::list) {
      for (const Expr& item : items_in(cell)) walk(cell_of(item));
    } else if (cell.kind == Kind::ad) {
      inside_.push_back(&ad_in(cell));
      for (const Attribute& attribute : ad_in(cell).own()) walk(cell_of(attribute.expr));
      inside_.pop_back();
    } else if (cell.kind == Kind::operation) {
      operation(operation_in(cell));
    }
  }

  void operation(const Operation& node) {
    if (node.form != Form::selection) {
      for (const Operand& operand : node.operands) walk(cell_of(operand.expr));
    } else if (const Cell base = cell_of(node.operands[0].expr); is_reference(bound(base))) {
      reference(base, std::string(".").append(spelling_in(cell_of(node.operands[1].expr))));
    } else {
      walk(base);
    }
  }

  void reference(Cell written, const std::string& suffix) {
    const Cell cell = bound(written);
    const Name name = name_in(cell);
    if (!evaluator_.spend(steps_per_name + inside_.size())) return;
    if (cell.kind != Kind::target_reference) {
      if (std::ranges::any_of(inside_, [&](const Ad* ad) { return ad->find(name) != nullptr; })) return;
      if (const Expr* expr = evaluator_.find_outwards(name, scope_).expr) {
        if (visited_.insert(expr).second) pending_.push_back(expr);
        return;
      }
      if (name == "CurrentTime"_attr || names_scope(name)) return;
    }
    std::string text = std::string(spelling_in(written)) + suffix;
    std::string key = (cell.kind == Kind::target_reference ? "target." : "") + to_lower(text);
    found_.try_emplace(std::move(key), std::move(text));
  }

  Evaluator& evaluator_;
  ScopeId scope_;
  std::vector<const Ad*> inside_;
  std::vector<const Expr*> pending_;
  std::unordered_set<const Expr*> visited_;
  std::map<std::string, std::string> found_;
};

Cell any_matches(const Call& call, Cell pattern, const std::vector<std::string>& names) {
  if (pattern.kind != Kind::string) return error_cell;
  Regex regex(call.evaluator, string_in(pattern), "i");
  if (!regex.valid()) return error_cell;
  return boolean_cell(
      std::ranges::any_of(names, [&](const std::string& name) { return regex.search(name); }));
}

Cell unresolved(const Call& call) {
  const Cell argument = cell_of(call.arguments[0].expr);
  if (!names_attribute(argument)) return error_cell;
  const Evaluator::Definition definition = call.evaluator.definition_of(argument, call.scope);
  if (definition.expr == nullptr) return undefined_cell;
  const std::vector<std::string> names = Unresolved(call.evaluator, definition.scope).in(*definition.expr);
  if (call.size() == 2) return any_matches(call, call[1], names);
  std::string joined;
  for (const std::string& name : names) joined.append(joined.empty() ? "" : ",").append(name);
  return call.evaluator.keep_string(joined);
}

/// Evaluates the first argument inside each ad of a list. An attribute's name stands for its expression.
template <class Take>
void in_each_context(const Call& call, Cell list, Take take) {
  const Expr* expr = &call.arguments[0].expr;
  if (names_attribute(cell_of(*expr))) {
    if (const Expr* named = call.evaluator.definition_of(cell_of(*expr), call.scope).expr) expr = named;
  }
  for (const Expr& item : items_in(list)) {
    const Cell context = call.item(list, item);
    if (call.evaluator.exhausted()) return;
    if (context.kind == Kind::ad) {
      take(call.evaluator.value_of(*expr, context.extra));
    } else {
      take(context.kind == Kind::undefined ? context : error_cell);
    }
  }
}

Cell count_matches(const Call& call) {
  const Cell list = call[1];
  if (list.kind != Kind::list) return list.kind == Kind::undefined ? integer_cell(0) : error_cell;
  std::int64_t count = 0;
  in_each_context(call, list, [&](Cell value) { count += is_true(value) ? 1 : 0; });
  return integer_cell(count);
}

Cell eval_in_each_context(const Call& call) {
  const Cell list = call[1];
  if (list.kind != Kind::list) return undefined_or_error(list);
  std::vector<Expr> values;
  in_each_context(call, list, [&](Cell value) { values.emplace_back(call.evaluator.owned(value)); });
  return call.evaluator.keep_list(std::move(values), call.scope);
}

/// An evaluation does no I/O, so this answers as HTCondor does where it may not look users up.
Cell user_home(const Call& call) {
  const Cell user = call[0];
  if (const Cell fallback = call.size() == 2 ? call[1] : undefined_cell; fallback.kind == Kind::string)
    return fallback;
  return user.kind == Kind::string ? undefined_cell : undefined_or_error(user);
}

/// There are no maps, so no user is in one.
Cell user_map(const Call& call) {
  const Arguments arguments(call);
  return arguments[0].kind == Kind::error || arguments[1].kind == Kind::error ? error_cell : arguments[3];
}

constexpr auto functions = std::to_array<Function>({
    {"isUndefined", 1, 1, is_kind<Kind::undefined>},
    {"isError", 1, 1, is_kind<Kind::error>},
    {"isBoolean", 1, 1, is_kind<Kind::boolean>},
    {"isInteger", 1, 1, is_kind<Kind::integer>},
    {"isReal", 1, 1, is_kind<Kind::real>},
    {"isString", 1, 1, is_kind<Kind::string>},
    {"isList", 1, 1, is_kind<Kind::list>},
    {"isClassAd", 1, 1, is_kind<Kind::ad>},
    {"isAbstime", 1, 1, is_kind<Kind::abstime>},
    {"isReltime", 1, 1, is_kind<Kind::reltime>},
    {"ifThenElse", 3, 3, if_then_else},
    {"debug", 1, 1, debug},
    {"eval", 1, 1, eval},
    {"unparse", 1, 1, unparse},
    {"unresolved", 1, 2, unresolved, 32},
    {"countMatches", 2, 2, count_matches},
    {"evalInEachContext", 2, 2, eval_in_each_context},
    {"userHome", 1, 2, user_home},
    {"userMap", 2, 4, user_map},
});

}  // namespace

std::span<const Function> core_functions() { return functions; }

}  // namespace kettle::classad
