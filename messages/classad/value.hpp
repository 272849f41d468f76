#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kettle::classad {

class Ad;
class Expr;

namespace detail {

/// Those from `string` on point to a counted node.
enum class Kind : std::uint32_t {
  undefined,
  error,
  boolean,
  integer,
  real,
  abstime,
  reltime,
  reference,
  my_reference,
  target_reference,
  string,
  list,
  ad,
  operation,
};

struct Node {
  mutable std::atomic<std::uint32_t> owners{1};
};

/// A value or an expression in two words, without ownership.
struct Cell {
  Kind kind = Kind::undefined;
  std::uint32_t extra = 0;
  union {
    std::int64_t integer = 0;
    double real;
    const Node* node;
  };
};

/// Gives up one share of the cell's node.
void release(Cell cell) noexcept;

}  // namespace detail

struct AbsoluteTime {
  std::int64_t unix_seconds = 0;
  /// Of the zone in which it is written, east of Greenwich.
  std::int32_t offset_seconds = 0;
  bool operator==(const AbsoluteTime&) const = default;
};

/// What an expression evaluates to. It is cheap to copy.
class Value {
 public:
  enum class Type : std::uint8_t {
    undefined,
    error,
    boolean,
    integer,
    real,
    abstime,
    reltime,
    string = static_cast<std::uint8_t>(detail::Kind::string),
    list,
    ad,
  };

  /// `undefined`.
  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor): plain values read as ClassAd values
  Value(bool boolean) : cell_{detail::Kind::boolean, 0, {boolean ? 1 : 0}} {}
  Value(std::int64_t integer) : cell_{detail::Kind::integer, 0, {integer}} {}
  template <std::integral Integer>
  Value(Integer integer) : Value(static_cast<std::int64_t>(integer)) {}
  Value(double real) : cell_{detail::Kind::real, 0, {.real = real}} {}
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(std::string_view text);
  Value(const char* text) : Value(std::string_view(text)) {}
  // NOLINTEND(google-explicit-constructor)
  static Value error();
  static Value list(std::vector<Expr> items);
  /// A nested ad, which takes in what `ad` inherits.
  static Value ad(const Ad& ad);
  /// The offset is cut to whole minutes, within a day.
  static Value abstime(AbsoluteTime time);
  static Value reltime(double seconds);

  Value(const Value& other) noexcept : cell_(other.cell_) {
    if (is_counted()) cell_.node->owners.fetch_add(1, std::memory_order_relaxed);
  }
  Value(Value&& other) noexcept : cell_(std::exchange(other.cell_, {})) {}
  Value& operator=(Value other) noexcept {
    std::swap(cell_, other.cell_);
    return *this;
  }
  ~Value() {
    if (is_counted()) detail::release(cell_);
  }

  [[nodiscard]] Type type() const { return static_cast<Type>(cell_.kind); }
  [[nodiscard]] bool is_undefined() const { return type() == Type::undefined; }
  [[nodiscard]] bool is_error() const { return type() == Type::error; }
  /// As a constraint counts it: `true`, or a number other than zero.
  [[nodiscard]] bool is_true() const { return as_boolean().value_or(false); }

  /// Booleans and numbers convert to one another. Anything else gives nothing.
  [[nodiscard]] std::optional<bool> as_boolean() const;
  [[nodiscard]] std::optional<std::int64_t> as_integer() const;
  [[nodiscard]] std::optional<double> as_real() const;
  /// Valid while this value lives, as are a list's items and a nested ad.
  [[nodiscard]] std::optional<std::string_view> as_string() const;
  /// As in HTCondor, a list's items and a nested ad's attributes stay unevaluated until they are used.
  [[nodiscard]] std::optional<std::span<const Expr>> as_list() const;
  [[nodiscard]] const Ad* as_ad() const;
  [[nodiscard]] std::optional<AbsoluteTime> as_abstime() const;
  /// In seconds.
  [[nodiscard]] std::optional<double> as_reltime() const;

  /// The same type and content, which is not the language's `==`.
  bool operator==(const Value& other) const;

 private:
  friend struct Internals;
  [[nodiscard]] bool is_counted() const { return cell_.kind >= detail::Kind::string; }

  detail::Cell cell_;
};

}  // namespace kettle::classad
