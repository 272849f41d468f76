#include "messages/classad/internal/operators.hpp"

#include <limits>

#include "messages/classad/internal/letters.hpp"

namespace kettle::classad {
namespace {

/// Integers wrap around, which C++ promises only for unsigned ones.
constexpr std::uint64_t bits(std::int64_t integer) { return static_cast<std::uint64_t>(integer); }
constexpr Cell wrapped(std::uint64_t result) { return integer_cell(static_cast<std::int64_t>(result)); }

Cell reltime_cell(double seconds) { return cell_of(Value::reltime(seconds)); }

Cell identity(Operator op, Cell left, Cell right) {
  if (left.kind != right.kind) return boolean_cell(op == Operator::is_not);
  switch (left.kind) {
    case Kind::undefined:
    case Kind::error: return boolean_cell(op == Operator::is);
    case Kind::boolean:
    case Kind::integer: return compared(op, left.integer, right.integer);
    case Kind::real:
    case Kind::reltime: return compared(op, left.real, right.real);
    case Kind::abstime: return boolean_cell((time_in(left) == time_in(right)) == (op == Operator::is));
    case Kind::string: return boolean_cell((string_in(left) == string_in(right)) == (op == Operator::is));
    default: return error_cell;
  }
}

Cell comparison(Operator op, Cell left, Cell right) {
  if (is_number(left) && is_number(right)) {
    if (left.kind == Kind::real || right.kind == Kind::real)
      return compared(op, real_in(left), real_in(right));
    return compared(op, left.integer, right.integer);
  }
  if (left.kind != right.kind) return error_cell;
  switch (left.kind) {
    case Kind::string: return compared(op, compare_ignoring_case(string_in(left), string_in(right)), 0);
    case Kind::abstime: return compared(op, left.integer, right.integer);
    case Kind::reltime: return compared(op, left.real, right.real);
    default: return error_cell;
  }
}

Cell bitwise(Operator op, std::int64_t left, std::int64_t right) {
  const std::uint64_t shift = bits(right) & 63U;
  switch (op) {
    case Operator::bit_or: return wrapped(bits(left) | bits(right));
    case Operator::bit_xor: return wrapped(bits(left) ^ bits(right));
    case Operator::bit_and: return wrapped(bits(left) & bits(right));
    case Operator::shift_left: return wrapped(bits(left) << shift);
    case Operator::shift_right: return integer_cell(left < 0 && right > 63 ? -1 : left >> shift);
    default: return wrapped(bits(left) >> shift);
  }
}

Cell integer_arithmetic(Operator op, std::int64_t left, std::int64_t right) {
  switch (op) {
    case Operator::plus: return wrapped(bits(left) + bits(right));
    case Operator::minus: return wrapped(bits(left) - bits(right));
    case Operator::times: return wrapped(bits(left) * bits(right));
    default: break;
  }
  if (right == 0) return error_cell;
  if (right == -1 && left == std::numeric_limits<std::int64_t>::min()) {
    return integer_cell(op == Operator::divide ? std::numeric_limits<std::int64_t>::max() : 0);
  }
  return integer_cell(op == Operator::divide ? left / right : left % right);
}

Cell real_arithmetic(Operator op, double left, double right) {
  double result = 0;
  switch (op) {
    case Operator::plus: result = left + right; break;
    case Operator::minus: result = left - right; break;
    case Operator::times: result = left * right; break;
    case Operator::divide: result = left / right; break;
    default: return error_cell;
  }
  // As in HTCondor, only the positive infinity is an error.
  return result == std::numeric_limits<double>::infinity() ? error_cell : real_cell(result);
}

Cell shifted(Cell time, double seconds) {
  return cell_of(Value::abstime({time.integer + truncated(seconds), time_in(time).offset_seconds}));
}

Cell time_arithmetic(Operator op, Cell left, Cell right) {
  const auto are = [&](Kind first, Kind second) { return left.kind == first && right.kind == second; };
  if (op == Operator::plus || op == Operator::minus) {
    const double sign = op == Operator::plus ? 1 : -1;
    if (are(Kind::reltime, Kind::reltime)) return reltime_cell(left.real + sign * right.real);
    if (are(Kind::abstime, Kind::reltime)) return shifted(left, sign * right.real);
  }
  if (op == Operator::plus && are(Kind::reltime, Kind::abstime)) return shifted(right, left.real);
  if (op == Operator::minus && are(Kind::abstime, Kind::abstime)) {
    return reltime_cell(static_cast<double>(left.integer - right.integer));
  }
  if (left.kind == Kind::boolean || right.kind == Kind::boolean) return error_cell;
  if (left.kind == Kind::reltime && is_number(right)) {
    if (op == Operator::times) return reltime_cell(left.real * real_in(right));
    if (op == Operator::divide) return reltime_cell(left.real / real_in(right));
  }
  if (op == Operator::times && is_number(left) && right.kind == Kind::reltime) {
    return reltime_cell(real_in(left) * right.real);
  }
  return error_cell;
}

}  // namespace

Cell apply_unary(Operator op, Cell operand) {
  if (op == Operator::logical_not) {
    const Cell truth = truth_of(operand);
    return truth.kind == Kind::boolean ? boolean_cell(truth.integer == 0) : truth;
  }
  if (operand.kind == Kind::undefined) return operand;
  if (op == Operator::bit_not)
    return operand.kind == Kind::integer ? wrapped(~bits(operand.integer)) : error_cell;
  const bool negate = op == Operator::minus;
  switch (operand.kind) {
    case Kind::integer: return negate ? wrapped(0 - bits(operand.integer)) : operand;
    case Kind::real: return negate ? real_cell(-operand.real) : operand;
    case Kind::reltime: return negate ? reltime_cell(-operand.real) : operand;
    default: return error_cell;
  }
}

Cell apply_binary(Operator op, Cell left, Cell right) {
  if (op == Operator::is || op == Operator::is_not) return identity(op, left, right);
  if (left.kind == Kind::error || right.kind == Kind::error) return error_cell;
  if (left.kind == Kind::undefined || right.kind == Kind::undefined) return undefined_cell;
  if (is_comparison(op)) return comparison(op, left, right);
  if (op < Operator::plus) {
    const bool integers = left.kind == Kind::integer && right.kind == Kind::integer;
    return integers ? bitwise(op, left.integer, right.integer) : error_cell;
  }
  if (!is_number(left) || !is_number(right)) return time_arithmetic(op, left, right);
  if (left.kind == Kind::real || right.kind == Kind::real)
    return real_arithmetic(op, real_in(left), real_in(right));
  return integer_arithmetic(op, left.integer, right.integer);
}

}  // namespace kettle::classad
