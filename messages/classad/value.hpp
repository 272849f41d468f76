#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kettle::classad {

/// What an expression evaluates to. It is cheap to copy.
class Value {
 public:
  enum class Type : std::uint8_t {
    undefined,
    error,
    boolean,
    integer,
    real,
    string,
    list,
    ad,
    abstime,
    reltime
  };

  /// `undefined`.
  Value() = default;
  // NOLINTBEGIN(google-explicit-constructor): plain values read as ClassAd values
  Value(bool boolean);
  Value(std::int64_t integer);
  template <std::integral Integer>
  Value(Integer integer) : Value(static_cast<std::int64_t>(integer)) {}
  Value(double real);
  Value(std::string text);
  Value(std::string_view text);
  Value(const char* text);
  // NOLINTEND(google-explicit-constructor)
  static Value error();

  [[nodiscard]] Type type() const;
  [[nodiscard]] bool is_undefined() const { return type() == Type::undefined; }
  [[nodiscard]] bool is_error() const { return type() == Type::error; }
  /// As a constraint counts it: `true`, or a number other than zero.
  [[nodiscard]] bool is_true() const;

  /// Booleans and numbers convert to one another. Anything else gives nothing.
  [[nodiscard]] std::optional<bool> as_boolean() const;
  [[nodiscard]] std::optional<std::int64_t> as_integer() const;
  [[nodiscard]] std::optional<double> as_real() const;
  /// Valid while this value lives.
  [[nodiscard]] std::optional<std::string_view> as_string() const;
};

}  // namespace kettle::classad
