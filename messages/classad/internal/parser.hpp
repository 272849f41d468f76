#pragma once

#include <vector>

#include "messages/classad/internal/lexer.hpp"

namespace kettle::classad {

/// Recursive descent, which throws SyntaxError.
class Parser {
 public:
  /// `room` is for the names that nested ads define.
  Parser(std::string_view text, Syntax syntax, Room room = Room::nested)
      : lexer_(text, syntax), token_(lexer_.next()), room_(room) {}

  /// Each of these reads to the end of the text.
  Expr whole_expression();
  Attribute whole_assignment();
  std::vector<Ad> whole_ads();

 private:
  class Level;

  Expr expression();
  Expr conditional(Expr condition);
  Expr binary(int lowest_precedence);
  Expr unary();
  Expr fallbacks(Expr first);
  Expr suffixes(Expr base);
  Expr selection(Expr base);
  Expr primary();
  Expr bracketed();
  Expr number(bool negative);
  Expr reference_or_call();
  Expr list();
  Ad attributes();
  Attribute assignment();
  Token name();

  Token take();
  [[nodiscard]] bool at(char punctuation) const;
  bool accept(char punctuation);
  void expect(char punctuation);
  void expect_end();
  [[noreturn]] void refuse(std::string_view expected) const;
  [[nodiscard]] Expr checked(Expr made) const;

  Lexer lexer_;
  Token token_;
  Room room_;
  std::size_t depth_ = 0;
  std::size_t tokens_ = 0;
};

/// `parse` without the limit on bytes, for text that the printer made and so may have lengthened.
Result<Expr> parse_printed(std::string_view text, Syntax syntax, Room room = Room::nested);
/// `parse` for what `eval` is given.
Result<Expr> parse_evaluated(std::string_view text);

}  // namespace kettle::classad
