#include "messages/classad/value.hpp"

#include <algorithm>
#include <cmath>
#include <new>

#include "messages/classad/internal/nodes.hpp"
#include "messages/text.hpp"

namespace kettle::classad {
namespace {

/// The years 0 to 9999, which are those that a time's text can hold.
constexpr std::int64_t earliest_time = -62'167'219'200;
constexpr std::int64_t latest_time = 253'402'300'799;
constexpr double longest_interval = 1e15;
constexpr std::int32_t seconds_per_day = 86'400;

Value value_within_limits(const Expr& made) {
  const Cell cell = cell_of(made);
  return extent_of(cell).within_limits() ? Internals::share(cell) : Value::error();
}

bool written_alike(const Operation& left, const Operation& right) {
  if (left.form != right.form) return false;
  if (left.form == Form::call && !equal_ignoring_case(as_call(left).spelling, as_call(right).spelling))
    return false;
  return std::ranges::equal(left.operands, right.operands, [](const Operand& one, const Operand& other) {
    return one.op == other.op && one.expr == other.expr;
  });
}

/// One of them is a late reference.
bool refer_alike(Cell left, Cell right) {
  return bound(left).kind == bound(right).kind && equal_ignoring_case(spelling_in(left), spelling_in(right));
}

void add_clauses(const Expr& expr, std::vector<Expr>& found) {
  Cell cell = cell_of(expr);
  while (has_form(cell, Form::group)) {
    cell = cell_of(operation_in(cell).operands[0].expr);
  }
  if (!has_form(cell, Form::all_of)) {
    found.emplace_back(Internals::share(cell));
    return;
  }
  for (const Operand& operand : operation_in(cell).operands) add_clauses(operand.expr, found);
}

}  // namespace

Value::Value(std::string_view text) {
  auto* node = new (::operator new(sizeof(StringNode) + text.size())) StringNode;
  node->size = text.size();
  std::ranges::copy(text, static_cast<char*>(static_cast<void*>(node + 1)));
  cell_ = {Kind::string, 0, {.node = node}};
}

Value Value::error() { return Internals::adopt(error_cell); }

Value Value::list(std::vector<Expr> items) { return value_within_limits(make_list(std::move(items))); }

Value Value::ad(const Ad& ad) {
  Ad parentless;
  parentless.update(ad);
  return value_within_limits(make_ad(std::move(parentless)));
}

Value Value::abstime(AbsoluteTime time) {
  const std::int32_t offset = time.offset_seconds % seconds_per_day / 60 * 60;
  if (time.unix_seconds < earliest_time - offset || time.unix_seconds > latest_time - offset) return error();
  return Internals::adopt({Kind::abstime, static_cast<std::uint32_t>(offset), {time.unix_seconds}});
}

Value Value::reltime(double seconds) {
  if (std::isnan(seconds) || std::abs(seconds) > longest_interval) return error();
  // Adding zero drops the sign of -0.0.
  return Internals::adopt({Kind::reltime, 0, {.real = seconds + 0.0}});
}

std::optional<bool> Value::as_boolean() const {
  if (!is_number(cell_)) return std::nullopt;
  return cell_.kind == Kind::real ? cell_.real != 0 : cell_.integer != 0;
}

std::optional<std::int64_t> Value::as_integer() const {
  if (!is_number(cell_)) return std::nullopt;
  return cell_.kind == Kind::real ? truncated(cell_.real) : cell_.integer;
}

std::optional<double> Value::as_real() const {
  return is_number(cell_) ? std::optional(real_in(cell_)) : std::nullopt;
}

std::optional<std::string_view> Value::as_string() const {
  return cell_.kind == Kind::string ? std::optional(string_in(cell_)) : std::nullopt;
}

std::optional<std::span<const Expr>> Value::as_list() const {
  return cell_.kind == Kind::list ? std::optional(items_in(cell_)) : std::nullopt;
}

const Ad* Value::as_ad() const { return cell_.kind == Kind::ad ? &ad_in(cell_) : nullptr; }

std::optional<AbsoluteTime> Value::as_abstime() const {
  return cell_.kind == Kind::abstime ? std::optional(time_in(cell_)) : std::nullopt;
}

std::optional<double> Value::as_reltime() const {
  return cell_.kind == Kind::reltime ? std::optional(cell_.real) : std::nullopt;
}

bool Value::operator==(const Value& other) const {
  const Cell left = cell_;
  const Cell right = other.cell_;
  if (is_late(left) || is_late(right)) return refer_alike(left, right);
  if (left.kind != right.kind) return false;
  if (is_counted() && left.node == right.node) return true;
  switch (left.kind) {
    case Kind::undefined:
    case Kind::error: return true;
    case Kind::boolean:
    case Kind::integer: return left.integer == right.integer;
    case Kind::real:
    case Kind::reltime:
      if (std::isnan(left.real)) return std::isnan(right.real);
      return left.real == right.real && std::signbit(left.real) == std::signbit(right.real);
    case Kind::abstime: return time_in(left) == time_in(right);
    case Kind::reference:
    case Kind::my_reference:
    case Kind::target_reference: return name_in(left) == name_in(right);
    case Kind::string: return string_in(left) == string_in(right);
    case Kind::list: return std::ranges::equal(items_in(left), items_in(right));
    case Kind::ad: return ad_in(left) == ad_in(right);
    case Kind::operation: return written_alike(operation_in(left), operation_in(right));
  }
  return false;
}

const Value* Expr::literal() const { return extent_of(cell_of(content_)).constant ? &content_ : nullptr; }

std::vector<Expr> clauses(const Expr& expr) {
  std::vector<Expr> found;
  add_clauses(expr, found);
  return found;
}

}  // namespace kettle::classad
