#pragma once

#include "messages/classad/internal/nodes.hpp"

namespace kettle::classad {

/// How `&&`, `||`, `!` and a condition read a value: as a boolean, `undefined` or `error`.
constexpr Cell truth_of(Cell cell) {
  switch (cell.kind) {
    case Kind::boolean:
    case Kind::undefined: return cell;
    case Kind::integer: return boolean_cell(cell.integer != 0);
    case Kind::real: return boolean_cell(cell.real != 0);
    default: return error_cell;
  }
}

/// The usual answer to an operand of the wrong type.
constexpr Cell undefined_or_error(Cell cell) { return cell.kind == Kind::undefined ? cell : error_cell; }

constexpr bool is_true(Cell cell) { return is_number(cell) && truth_of(cell).integer != 0; }

constexpr bool is_comparison(Operator op) {
  return op >= Operator::equal && op <= Operator::greater_or_equal;
}

template <class Ordered>
constexpr Cell compared(Operator comparison, Ordered left, Ordered right) {
  switch (comparison) {
    case Operator::equal:
    case Operator::is: return boolean_cell(left == right);
    case Operator::less: return boolean_cell(left < right);
    case Operator::less_or_equal: return boolean_cell(left <= right);
    case Operator::greater: return boolean_cell(left > right);
    case Operator::greater_or_equal: return boolean_cell(left >= right);
    default: return boolean_cell(left != right);
  }
}

Cell apply_unary(Operator op, Cell operand);
/// Any binary operator but `&&` and `||`.
Cell apply_binary(Operator op, Cell left, Cell right);

}  // namespace kettle::classad
