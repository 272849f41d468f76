#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "messages/classad/value.hpp"
#include "messages/error.hpp"

namespace kettle::classad {

/// Command lines, submit files and `-long` output use the old syntax, where only `\"` is an escape.
enum class Syntax : std::uint8_t { old_style, new_style };

/// An immutable expression. Copies share it, also across threads.
class Expr {
 public:
  /// The literal `undefined`.
  Expr() = default;
  explicit Expr(Value literal);

  /// Null unless the expression is a constant.
  [[nodiscard]] const Value* literal() const;
  /// Whether two expressions are written alike.
  bool operator==(const Expr& other) const;
};

/// The error gives the cause and the column.
Result<Expr> parse(std::string_view text, Syntax syntax = Syntax::old_style);

std::string to_text(const Expr& expr, Syntax syntax = Syntax::old_style);
/// As an expression: strings are quoted.
std::string to_text(const Value& value, Syntax syntax = Syntax::old_style);

}  // namespace kettle::classad
