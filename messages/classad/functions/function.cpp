#include "messages/classad/functions/function.hpp"

#include <algorithm>
#include <vector>

#include "messages/classad/internal/letters.hpp"
#include "messages/classad/internal/printer.hpp"

namespace kettle::classad {
namespace {

constexpr std::uint64_t steps_per_printed_term = 16;

bool comes_before(std::string_view left, std::string_view right) {
  return compare_ignoring_case(left, right) < 0;
}

std::vector<Function> sorted_functions() {
  std::vector<Function> all;
  for (const auto family : {core_functions()}) {
    all.insert(all.end(), family.begin(), family.end());
  }
  std::ranges::sort(all, comes_before, &Function::name);
  return all;
}

}  // namespace

Cell Call::printed(Cell cell, Syntax syntax) const {
  if (!evaluator.spend(extent_of(cell).terms * steps_per_printed_term)) return error_cell;
  std::string text;
  Printer(text, syntax, Fidelity::display).part(cell);
  return evaluator.keep_string(text);
}

Cell Call::as_text(Cell value) const {
  switch (value.kind) {
    case Kind::undefined:
    case Kind::error:
    case Kind::string: return value;
    default: return printed(cell_of(evaluator.owned(value)), Syntax::new_style);
  }
}

const Function* find_function(std::string_view name) {
  // Never destroyed, since expressions point into it for as long as any thread runs.
  static const auto& all = *new std::vector<Function>(sorted_functions());
  const auto found = std::ranges::lower_bound(all, name, comes_before, &Function::name);
  return found == all.end() || comes_before(name, found->name) ? nullptr : &*found;
}

}  // namespace kettle::classad
