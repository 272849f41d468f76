#include "messages/classad/functions/function.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "messages/classad/internal/letters.hpp"
#include "messages/classad/internal/printer.hpp"
#include "messages/classad/internal/time_text.hpp"

namespace kettle::classad {
namespace {

constexpr std::uint64_t steps_per_printed_term = 32;
constexpr std::uint64_t steps_per_number = 16;

bool comes_before(std::string_view left, std::string_view right) {
  return compare_ignoring_case(left, right) < 0;
}

std::vector<Function> sorted_functions() {
  std::vector<Function> all;
  for (const auto family :
       {core_functions(), job_text_functions(), list_functions(), number_functions(), regex_functions(),
        string_functions(), string_list_functions(), time_functions()}) {
    all.insert(all.end(), family.begin(), family.end());
  }
  std::ranges::sort(all, comes_before, &Function::name);
  return all;
}

}  // namespace

Cell Call::as_text(Cell value) const {
  switch (value.kind) {
    case Kind::undefined:
    case Kind::error:
    case Kind::string: return value;
    case Kind::integer: return evaluator.keep_string(std::to_string(value.integer));
    case Kind::abstime:
    case Kind::reltime:
      evaluator.spend(2 * steps_per_printed_term);
      return evaluator.keep_string(value.kind == Kind::abstime ? abstime_text(time_in(value))
                                                               : reltime_text(value.real));
    default: return printed(cell_of(evaluator.owned(value)));
  }
}

Cell Call::printed(Cell cell) const {
  if (!evaluator.spend(extent_of(cell).terms * steps_per_printed_term)) return error_cell;
  std::string text;
  Printer(text, Syntax::new_style, Fidelity::display).part(cell);
  return evaluator.keep_string(text);
}

std::optional<double> Call::as_real(Cell value) const {
  if (is_number(value) || value.kind == Kind::abstime) return real_in(value);
  if (value.kind == Kind::reltime) return value.real;
  if (value.kind != Kind::string || !evaluator.spend(steps_per_number + string_in(value).size()))
    return std::nullopt;
  const std::string text(string_in(value));
  char* end = nullptr;
  const double real = std::strtod(text.c_str(), &end);
  return end == text.c_str() ? std::nullopt : std::optional(real);
}

Cell Call::list_of(std::span<const std::string_view> strings) const {
  std::vector<Expr> items;
  for (const std::string_view text : strings) {
    if (!evaluator.allocate(sizeof(StringNode) + text.size())) return error_cell;
    items.emplace_back(text);
  }
  return evaluator.keep_list(std::move(items), scope);
}

Arguments::Arguments(const Call& call) : size_(call.size()) {
  for (std::size_t index = 0; index < size_; ++index) {
    values_[index] = call[index];
    if (!call.evaluator.spend_on_text(text(index).size())) values_[index] = error_cell;
  }
}

bool Arguments::any(Kind kind) const {
  return std::ranges::any_of(std::span(values_).first(size_), [&](Cell value) { return value.kind == kind; });
}

bool Arguments::all(Kind kind) const {
  return std::ranges::all_of(std::span(values_).first(size_), [&](Cell value) { return value.kind == kind; });
}

std::optional<Cell> Arguments::unless_strings() const {
  if (all(Kind::string)) return std::nullopt;
  return any(Kind::undefined) && !any(Kind::error) ? undefined_cell : error_cell;
}

std::span<const Function> all_functions() {
  // Never destroyed, since expressions point into it for as long as any thread runs.
  static const auto* const all = new std::vector<Function>(sorted_functions());
  return *all;
}

const Function* find_function(std::string_view name) {
  const std::span<const Function> all = all_functions();
  const auto found = std::ranges::lower_bound(all, name, comes_before, &Function::name);
  return found == all.end() || comes_before(name, found->name) ? nullptr : &*found;
}

}  // namespace kettle::classad
