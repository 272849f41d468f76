#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "messages/classad/internal/nodes.hpp"

namespace kettle::classad {

/// Thrown by the lexer and the parser. It never leaves messages/classad.
struct SyntaxError : std::runtime_error {
  SyntaxError(std::size_t at, const std::string& cause, ErrorCode kind = ErrorCode::invalid_input)
      : std::runtime_error(cause), offset(at), code(kind) {}

  /// Adds the column, and the line if `first_line` is given or the text has several.
  [[nodiscard]] Error located_in(std::string_view text, std::size_t first_line = 0) const;

  std::size_t offset;
  ErrorCode code;
};

struct Token {
  enum class Type : std::uint8_t { end, name, number, constant, op, fallback, punctuation };

  Type type = Type::end;
  Operator op = Operator::none;
  std::size_t offset = 0;
  /// As written.
  std::string_view text;
  /// A constant's value, or a quoted name's text.
  Value value;
};

class Lexer {
 public:
  Lexer(std::string_view text, Syntax syntax) : text_(text), syntax_(syntax) {}

  Token next();

 private:
  [[nodiscard]] char at(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
  void skip_space_and_comments();
  void skip_digits();
  void read_word(Token& token);
  void read_number(Token& token);
  void read_symbol(Token& token);
  std::string read_old_string();
  std::string read_new_strings();
  std::string read_escaped(char quote);
  char read_escape();

  std::string_view text_;
  Syntax syntax_;
  std::size_t position_ = 0;
};

/// Whether the name can be written without quotes.
bool is_plain_name(std::string_view name);

}  // namespace kettle::classad
