#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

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
  explicit Expr(Value literal) : content_(std::move(literal)) {}

  /// Null unless the expression is a constant. Valid while this object lives and stays where it is.
  [[nodiscard]] const Value* literal() const;
  /// Whether two expressions are written alike.
  bool operator==(const Expr& other) const { return content_ == other.content_; }

 private:
  friend struct Internals;
  Value content_;
};

/// The error gives the cause and the column.
Result<Expr> parse(std::string_view text, Syntax syntax = Syntax::old_style);

/// The operands of the outermost `&&`s, through any parentheses; or else the expression itself.
std::vector<Expr> clauses(const Expr& expr);

/// One line with no control character but tab, which `parse` turns back into an equal expression.
std::string to_text(const Expr& expr, Syntax syntax = Syntax::old_style);
/// As `-af:V` shows it: strings are quoted but may hold any byte, and reals have up to 16 digits.
std::string to_text(const Value& value, Syntax syntax = Syntax::old_style);
/// As `-af` shows it: the same, but a string is bare.
std::string to_plain_text(const Value& value);

}  // namespace kettle::classad
