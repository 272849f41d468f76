#pragma once

// How expressions are laid out in memory. Only messages/classad includes this.
//
// An expression is a Cell. Small constants and plain references fit in it; the rest point to a counted node.
// Every tree is within limits::nesting and limits::terms, so that walking one recursively is safe.

#include <array>
#include <atomic>
#include <bit>
#include <string>
#include <vector>

#include "messages/classad/ad.hpp"
#include "messages/classad/internal/names.hpp"

namespace kettle::classad {

using detail::Cell;
using detail::Kind;

struct Function;

/// The binary ones are in order of precedence.
enum class Operator : std::uint8_t {
  none,
  logical_or,
  logical_and,
  bit_or,
  bit_xor,
  bit_and,
  equal,
  not_equal,
  is,
  is_not,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
  shift_left,
  shift_right,
  shift_right_unsigned,
  plus,
  minus,
  times,
  divide,
  modulo,
  logical_not,
  bit_not,
};

struct OperatorSyntax {
  std::string_view text;
  /// Higher binds tighter. It is 0 for what is not binary.
  int precedence;
};

constexpr OperatorSyntax syntax_of(Operator op) {
  constexpr std::array<OperatorSyntax, 24> table{{
      {"", 0},    {"||", 1},  {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5},  {"==", 6}, {"!=", 6},
      {"=?=", 6}, {"=!=", 6}, {"<", 7},  {"<=", 7}, {">", 7},  {">=", 7}, {"<<", 8}, {">>", 8},
      {">>>", 8}, {"+", 9},   {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}, {"!", 0},  {"~", 0},
  }};
  return table[static_cast<std::size_t>(op)];
}

enum class Form : std::uint8_t {
  /// `a && b && c`
  all_of,
  /// `a || b || c`
  any_of,
  /// `a + b - c`: any other run of binary operators of one precedence
  chain,
  /// `-a`
  unary,
  /// `(a)`
  group,
  /// `a ? b : c`
  conditional,
  /// `a ?: b ?: c`, which binds tighter than any other operator
  fallback,
  /// `a ? : b`, which binds as loosely as a conditional
  loose_fallback,
  /// `a.b`, whose second operand is a reference
  selection,
  /// `.a`, whose operand is a reference
  root_selection,
  /// `a[b]`
  subscript,
  /// `f(a, b)`
  call,
  /// `a`, `MY.a` or `TARGET.a`, where the name table lacked that spelling. It has no operands.
  late_reference,
};

/// How much of the limits a tree takes. Shared parts count each time they appear.
struct Extent {
  std::size_t terms = 1;
  std::uint32_t depth = 0;
  bool constant = true;

  void add_child(const Expr& child);
  [[nodiscard]] bool within_limits() const;
};

/// Its bytes follow it in the same allocation.
struct StringNode : detail::Node {
  std::size_t size = 0;
};

struct Branch : detail::Node {
  Extent extent;
};

struct ListNode : Branch {
  std::vector<Expr> items;
};

struct AdNode : Branch {
  Ad ad;
};

struct Operand {
  Expr expr;
  /// The operator written before it, if any.
  Operator op = Operator::none;
};

struct Operation : Branch {
  Form form = Form::group;
  std::vector<Operand> operands;
};

struct CallNode : Operation {
  /// Null if there is no such function.
  const Function* function = nullptr;
  std::string spelling;
};

/// A reference adds nothing to the name table, which never shrinks. So this one keeps its text, and is looked
/// up when it is used: an ad may have defined the name since.
struct LateReference : Operation {
  /// What it would have been, with `no_name` for its name.
  Cell unbound;
  std::string spelling;
  std::string lower_case;
  /// The bits of the name, which stay once it has been found.
  mutable std::atomic<std::int64_t> name;
};

/// The way past the public classes' privacy.
struct Internals {
  static Cell cell(const Value& value) { return value.cell_; }
  static Cell cell(const Expr& expr) { return expr.content_.cell_; }
  /// Takes over the caller's share of the node.
  static Value adopt(Cell cell) {
    Value value;
    value.cell_ = cell;
    return value;
  }
  static Value share(Cell cell) {
    if (cell.kind >= Kind::string) cell.node->owners.fetch_add(1, std::memory_order_relaxed);
    return adopt(cell);
  }
  static std::uint32_t spelling(Name name) { return name.spelling_; }
  static constexpr std::uint32_t unused_id = 0xffff'ffff;
  static Name name(std::uint32_t id, std::uint32_t spelling) { return {id, spelling}; }
};

inline Cell cell_of(const Value& value) { return Internals::cell(value); }
inline Cell cell_of(const Expr& expr) { return Internals::cell(expr); }

constexpr Cell undefined_cell{};
constexpr Cell error_cell{Kind::error, 0, {0}};
constexpr Cell boolean_cell(bool value) { return {Kind::boolean, 0, {value ? 1 : 0}}; }
constexpr Cell integer_cell(std::int64_t value) { return {Kind::integer, 0, {value}}; }
constexpr Cell real_cell(double value) { return {Kind::real, 0, {.real = value}}; }

inline std::string_view string_in(Cell cell) {
  const auto* node = static_cast<const StringNode*>(cell.node);
  return {static_cast<const char*>(static_cast<const void*>(node + 1)), node->size};
}
inline std::span<const Expr> items_in(Cell cell) { return static_cast<const ListNode*>(cell.node)->items; }
inline const Ad& ad_in(Cell cell) { return static_cast<const AdNode*>(cell.node)->ad; }
inline const Operation& operation_in(Cell cell) { return *static_cast<const Operation*>(cell.node); }
inline bool has_form(Cell cell, Form form) {
  return cell.kind == Kind::operation && operation_in(cell).form == form;
}
inline const CallNode& as_call(const Operation& operation) { return static_cast<const CallNode&>(operation); }
inline const LateReference& as_late(const Operation& operation) {
  return static_cast<const LateReference&>(operation);
}
inline AbsoluteTime time_in(Cell cell) { return {cell.integer, static_cast<std::int32_t>(cell.extra)}; }
inline Name name_in(Cell reference) { return std::bit_cast<Name>(reference.integer); }
/// `MY` or `TARGET`, as the reference spelt it.
inline Name prefix_in(Cell reference) {
  return Internals::name((reference.kind == Kind::my_reference ? "MY"_attr : "TARGET"_attr).id(),
                         reference.extra);
}

/// No ad has it.
inline Name no_name() { return Internals::name(Internals::unused_id, 0); }
inline bool is_late(Cell cell) { return has_form(cell, Form::late_reference); }
inline const LateReference& late_in(Cell cell) { return *static_cast<const LateReference*>(cell.node); }
/// The plain reference that it stands for at present.
inline Cell bound(const LateReference& late) {
  Cell reference = late.unbound;
  reference.integer = late.name.load(std::memory_order_acquire);
  if (name_in(reference) != no_name()) return reference;
  if (const auto found = find_as_spelt(late.lower_case)) {
    reference.integer = std::bit_cast<std::int64_t>(*found);
    late.name.store(reference.integer, std::memory_order_release);
  }
  return reference;
}
/// Anything but a late reference stays as it is.
inline Cell bound(Cell cell) { return is_late(cell) ? bound(late_in(cell)) : cell; }
/// Of a reference, plain or late.
inline std::string_view spelling_in(Cell reference) {
  return is_late(reference) ? late_in(reference).spelling : name_in(reference).text();
}
/// The name that a selection or a root selection takes.
inline Name selected_by(const Operation& selection) {
  return name_in(bound(cell_of(selection.operands.back().expr)));
}

/// A plain one.
constexpr bool is_reference(Cell cell) {
  return cell.kind >= Kind::reference && cell.kind <= Kind::target_reference;
}
constexpr bool is_scalar(Cell cell) { return cell.kind < Kind::reference || cell.kind == Kind::string; }
/// Booleans count as numbers.
constexpr bool is_number(Cell cell) { return cell.kind >= Kind::boolean && cell.kind <= Kind::real; }
constexpr double real_in(Cell number) {
  return number.kind == Kind::real ? number.real : static_cast<double>(number.integer);
}
/// Drops the fraction. What is out of range gives the nearest integer, and NaN gives 0.
std::int64_t truncated(double real);

Extent extent_of(Cell cell);
/// Refuses a list or an ad that is too large or too deep.
Result<Expr> within_limits(Expr made);

Expr make_reference(Name name);
/// `prefix` is a spelling of `MY` or `TARGET`.
Expr make_reference(Name prefix, Name name);
/// Either of those, for a name that may not be in the table.
Expr make_reference(std::optional<Name> prefix, std::string_view spelling);
/// The caller checks the extent of what these make.
Expr make_list(std::vector<Expr> items);
Expr make_ad(Ad parentless);
Expr make_operation(Form form, std::vector<Operand> operands);
Expr make_call(const Function* function, std::string spelling, std::vector<Operand> arguments);

}  // namespace kettle::classad
