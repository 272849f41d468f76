#pragma once

#include <array>
#include <limits>
#include <optional>
#include <span>
#include <string_view>

#include "messages/classad/internal/evaluator.hpp"

// How each function treats `undefined` and `error` follows HTCondor's behaviour, which has no one rule.
namespace kettle::classad {

/// A function's arguments, which are evaluated only when it asks, and each time that it asks.
struct Call {
  Evaluator& evaluator;
  std::span<const Operand> arguments;
  ScopeId scope;

  [[nodiscard]] std::size_t size() const { return arguments.size(); }
  Cell operator[](std::size_t index) const { return evaluator.value_of(arguments[index].expr, scope); }
  /// The value of one of the list's items.
  [[nodiscard]] Cell item(Cell list, const Expr& expr) const {
    return evaluator.spend(2) ? evaluator.value_of(expr, list.extra) : error_cell;
  }

  /// A string as it is, and any other defined value as `string()` writes it.
  [[nodiscard]] Cell as_text(Cell value) const;
  /// Any expression's text in the new syntax.
  [[nodiscard]] Cell printed(Cell cell) const;
  /// As `real()` reads a value: numbers, times, and strings that begin with a number.
  [[nodiscard]] std::optional<double> as_real(Cell value) const;
  [[nodiscard]] Cell list_of(std::span<const std::string_view> strings) const;
};

/// Up to four arguments, evaluated once. It charges for reading those that are strings.
class Arguments {
 public:
  explicit Arguments(const Call& call);

  Cell operator[](std::size_t index) const { return values_[index]; }
  [[nodiscard]] bool any(Kind kind) const;
  [[nodiscard]] bool all(Kind kind) const;
  /// `fallback` stands for an argument that is absent or is no string.
  [[nodiscard]] std::string_view text(std::size_t index, std::string_view fallback = {}) const {
    return values_[index].kind == Kind::string ? string_in(values_[index]) : fallback;
  }
  /// Nothing if all are strings. Otherwise the commonest answer: `error` before `undefined` before a wrong
  /// type.
  [[nodiscard]] std::optional<Cell> unless_strings() const;

 private:
  std::array<Cell, 4> values_;
  std::size_t size_;
};

struct Function {
  static constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

  std::string_view name;
  /// Any other number of arguments is an error.
  std::size_t fewest;
  std::size_t most;
  Cell (*body)(const Call& call);
  /// What a call costs whatever its arguments. The body charges for work that grows with them.
  std::uint64_t steps = 2;
};

std::span<const Function> core_functions();
std::span<const Function> job_text_functions();
std::span<const Function> list_functions();
std::span<const Function> number_functions();
std::span<const Function> regex_functions();
std::span<const Function> string_functions();
std::span<const Function> string_list_functions();
std::span<const Function> time_functions();

/// In alphabetical order.
std::span<const Function> all_functions();
/// Null if there is none. Case is ignored.
const Function* find_function(std::string_view name);

}  // namespace kettle::classad
