#pragma once

#include <limits>
#include <span>
#include <string_view>

#include "messages/classad/internal/evaluator.hpp"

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
    return evaluator.spend(1) ? evaluator.value_of(expr, list.extra) : error_cell;
  }
  /// A string as it is, and any other defined value as `string()` writes it.
  [[nodiscard]] Cell as_text(Cell value) const;
  [[nodiscard]] Cell printed(Cell cell, Syntax syntax) const;
};

struct Function {
  static constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

  std::string_view name;
  /// Any other number of arguments is an error.
  std::size_t fewest;
  std::size_t most;
  Cell (*body)(const Call& call);
  /// What a call costs whatever its arguments. The body charges for work that grows with them.
  std::uint64_t steps = 1;
};

std::span<const Function> core_functions();

/// Null if there is none. Case is ignored.
const Function* find_function(std::string_view name);

}  // namespace kettle::classad
