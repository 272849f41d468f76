// Conversions and arithmetic.

#include <cfloat>
#include <cmath>

#include "messages/classad/functions/function.hpp"
#include "messages/text.hpp"

namespace kettle::classad {
namespace {

Cell to_integer(const Call& call) {
  const Cell value = call[0];
  if (value.kind == Kind::integer || value.kind == Kind::undefined) return value;
  const auto real = call.as_real(value);
  return real ? integer_cell(truncated(*real)) : error_cell;
}

Cell to_real(const Call& call) {
  const Cell value = call[0];
  const auto real = call.as_real(value);
  return real ? real_cell(*real) : undefined_or_error(value);
}

Cell to_boolean(const Call& call) {
  const Cell value = call[0];
  if (value.kind == Kind::reltime) return boolean_cell(value.real != 0);
  if (value.kind != Kind::string) return truth_of(value);
  if (equal_ignoring_case(string_in(value), "true")) return boolean_cell(true);
  return equal_ignoring_case(string_in(value), "false") ? boolean_cell(false) : undefined_cell;
}

double down(double real) { return std::floor(real); }
double up(double real) { return std::ceil(real); }
double to_nearest_even(double real) { return std::rint(real); }

template <double (*Round)(double)>
Cell rounded(const Call& call) {
  const Cell value = call[0];
  if (value.kind == Kind::integer) return value;
  const auto real = call.as_real(value);
  return real ? integer_cell(truncated(Round(*real))) : error_cell;
}

/// By squaring, since a real has too few digits.
std::int64_t integer_power(std::int64_t base, std::int64_t exponent) {
  const double estimate = std::pow(static_cast<double>(base), static_cast<double>(exponent));
  if (std::abs(estimate) >= 0x1p63) return truncated(estimate);
  std::uint64_t result = 1;
  for (auto factor = static_cast<std::uint64_t>(base); exponent > 0; exponent /= 2, factor *= factor) {
    if (exponent % 2 == 1) result *= factor;
  }
  return static_cast<std::int64_t>(result);
}

Cell power(const Call& call) {
  const Cell base = call[0];
  const Cell exponent = call[1];
  if (base.kind == Kind::integer && exponent.kind == Kind::integer && exponent.integer >= 0) {
    return integer_cell(integer_power(base.integer, exponent.integer));
  }
  const auto real_base = call.as_real(base);
  const auto real_exponent = call.as_real(exponent);
  return real_base && real_exponent ? real_cell(std::pow(*real_base, *real_exponent)) : error_cell;
}

Cell next_multiple(const Call& call, Cell value, double amount, Cell step) {
  const auto real_step = call.as_real(step);
  if (!real_step) return error_cell;
  if (std::abs(*real_step) <= DBL_EPSILON) return value;
  if (value.kind != Kind::integer || step.kind != Kind::integer)
    return real_cell(std::ceil(amount / *real_step) * *real_step);
  const Cell quotient = apply_binary(Operator::divide, value, step);
  const Cell towards_zero = apply_binary(Operator::times, quotient, step);
  const bool falls_short = towards_zero.integer != value.integer && (value.integer < 0) == (step.integer < 0);
  return falls_short ? apply_binary(Operator::plus, towards_zero, step) : towards_zero;
}

Cell quantize(const Call& call) {
  const Cell value = call[0];
  const Cell steps = call[1];
  const auto amount = call.as_real(value);
  if (!amount) return error_cell;
  if (steps.kind != Kind::list) return next_multiple(call, value, *amount, steps);
  Cell step = integer_cell(0);
  for (const Expr& item : items_in(steps)) {
    step = call.item(steps, item);
    const auto size = call.as_real(step);
    if (!size) return error_cell;
    if (*size >= *amount) return step;
  }
  return next_multiple(call, value, *amount, step);
}

Cell random_below(const Call& call) {
  const Cell bound = call.size() == 0 ? real_cell(1) : call[0];
  if (bound.kind == Kind::integer && bound.integer > 0) {
    return integer_cell(static_cast<std::int64_t>(call.evaluator.random_bits() >> 1U) % bound.integer);
  }
  if (bound.kind != Kind::real || !std::isfinite(bound.real) || bound.real <= 0) return error_cell;
  return real_cell(static_cast<double>(call.evaluator.random_bits() >> 11U) * 0x1p-53 * bound.real);
}

constexpr auto functions = std::to_array<Function>({
    {"int", 1, 1, to_integer},
    {"real", 1, 1, to_real},
    {"bool", 1, 1, to_boolean},
    {"floor", 1, 1, rounded<down>},
    {"ceiling", 1, 1, rounded<up>},
    {"ceil", 1, 1, rounded<up>},
    {"round", 1, 1, rounded<to_nearest_even>},
    {"pow", 2, 2, power, 16},
    {"quantize", 2, 2, quantize, 4},
    {"random", 0, 1, random_below, 4},
});

}  // namespace

std::span<const Function> number_functions() { return functions; }

}  // namespace kettle::classad
