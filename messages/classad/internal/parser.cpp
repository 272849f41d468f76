#include "messages/classad/internal/parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "messages/classad/functions/function.hpp"
#include "messages/classad/internal/letters.hpp"
#include "messages/classad/internal/printer.hpp"
#include "messages/classad/internal/time_text.hpp"
#include "messages/classad/limits.hpp"
#include "messages/text.hpp"

namespace kettle::classad {
namespace {

using Type = Token::Type;

/// No term takes more, so the parser can give up on a huge expression before it has built it.
constexpr std::size_t most_tokens = limits::terms * 8;

SyntaxError too_deep(std::size_t offset) {
  return {offset, fmt::format("the expression is nested more than {} deep", limits::nesting),
          ErrorCode::limit_exceeded};
}

SyntaxError too_large(std::size_t offset) {
  return {offset, fmt::format("the expression has more than {} terms", limits::terms),
          ErrorCode::limit_exceeded};
}

template <class... Exprs>
Expr operation(Form form, Exprs... exprs) {
  std::vector<Operand> operands;
  operands.reserve(sizeof...(exprs));
  (operands.push_back({std::move(exprs)}), ...);
  return make_operation(form, std::move(operands));
}

Form form_of(Operator binary) {
  if (binary == Operator::logical_and) return Form::all_of;
  return binary == Operator::logical_or ? Form::any_of : Form::chain;
}

/// By way of `from_chars`, which leaves overflow and underflow to its caller.
double real_from(std::string_view digits) {
  double real = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), real).ec == std::errc()) return real;
  return std::strtod(std::string(digits).c_str(), nullptr);
}

std::optional<Value> string_spelt_by(std::string_view text) {
  if (!text.starts_with('"') || !fits_old_syntax(text)) return std::nullopt;
  try {
    const Token token = Lexer(text, Syntax::new_style).next();
    if (token.text == text && !fits_old_syntax(string_in(cell_of(token.value)))) return token.value;
    return std::nullopt;
  } catch (const SyntaxError&) {
    return std::nullopt;
  }
}

/// The constants that have no literal are printed as calls, which have to be read back as constants.
std::optional<Value> constant_spelt_by(std::string_view function, std::string_view argument) {
  if (equal_ignoring_case(function, "real")) {
    if (argument == "INF") return std::numeric_limits<double>::infinity();
    if (argument == "-INF") return -std::numeric_limits<double>::infinity();
    if (argument == "NaN") return std::numeric_limits<double>::quiet_NaN();
  }
  if (equal_ignoring_case(function, "eval")) return string_spelt_by(argument);
  Value time = Value::error();
  if (equal_ignoring_case(function, "relTime")) time = read_reltime(argument);
  if (equal_ignoring_case(function, "absTime") && names_zone(argument)) time = read_abstime(argument);
  return time.is_error() ? std::nullopt : std::optional(time);
}

Expr call_or_constant(std::string_view function, std::vector<Operand> arguments) {
  if (arguments.size() == 1 && cell_of(arguments[0].expr).kind == Kind::string) {
    if (auto constant = constant_spelt_by(function, string_in(cell_of(arguments[0].expr)))) {
      return Expr(std::move(*constant));
    }
  }
  return make_call(find_function(function), std::string(function), std::move(arguments));
}

std::string_view name_of(const Token& token) { return token.value.as_string().value_or(token.text); }

Name accepted(const Result<Name>& name, const Token& token) {
  if (!name) throw SyntaxError(token.offset, name.error().message, name.error().code);
  return *name;
}

Expr reference_to(const Token& token, std::optional<Name> prefix = {}) {
  const std::string_view spelling = name_of(token);
  // The table refuses a name that is too long, in its own words.
  if (spelling.size() > limits::name_bytes) accepted(Name::from_input(spelling), token);
  return make_reference(prefix, spelling);
}

/// `MY` or `TARGET`, if that is all there is to the expression. They have too few spellings to fill anything.
std::optional<Name> as_prefix(Cell cell) {
  const Cell plain = bound(cell);
  if (plain.kind != Kind::reference) return std::nullopt;
  if (name_in(plain) != "MY"_attr && name_in(plain) != "TARGET"_attr) return std::nullopt;
  return is_late(cell) ? Name::built_in(spelling_in(cell)) : name_in(cell);
}

Result<Expr> parse_within_limit(std::string_view text, Syntax syntax, Room room) {
  if (text.size() > limits::text_bytes) {
    return fail(ErrorCode::limit_exceeded,
                fmt::format("the expression is longer than {} MiB", limits::text_bytes >> 20U));
  }
  return parse_printed(text, syntax, room);
}

}  // namespace

/// Bounds the recursion. The slack is for a leaf that is spelt as a call; `checked` holds the exact limit.
class Parser::Level {
 public:
  explicit Level(Parser& parser) : depth_(parser.depth_) {
    if (++depth_ > limits::nesting + 2) throw too_deep(parser.token_.offset);
  }
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level() { --depth_; }

 private:
  std::size_t& depth_;
};

Expr Parser::whole_expression() {
  Expr expr = expression();
  expect_end();
  return expr;
}

Attribute Parser::whole_assignment() {
  Attribute attribute = assignment();
  expect_end();
  return attribute;
}

std::vector<Ad> Parser::whole_ads() {
  std::vector<Ad> ads;
  const bool listed = accept('{');
  while (accept('[')) {
    ads.push_back(attributes());
    accept(',');
  }
  if (listed) expect('}');
  if (token_.type != Type::end) refuse(listed ? "the end" : "'['");
  return ads;
}

Expr Parser::expression() {
  Expr first = binary(1);
  return accept('?') ? conditional(std::move(first)) : std::move(first);
}

Expr Parser::conditional(Expr condition) {
  const Level level(*this);
  if (accept(':')) return checked(operation(Form::loose_fallback, std::move(condition), expression()));
  Expr if_true = expression();
  expect(':');
  return checked(operation(Form::conditional, std::move(condition), std::move(if_true), expression()));
}

Expr Parser::binary(int lowest_precedence) {
  Expr left = unary();
  while (syntax_of(token_.op).precedence >= lowest_precedence) {
    const Level level(*this);
    const int precedence = syntax_of(token_.op).precedence;
    const Form form = form_of(token_.op);
    std::vector<Operand> operands;
    operands.reserve(2);
    operands.push_back({std::move(left)});
    while (syntax_of(token_.op).precedence == precedence) {
      const Operator op = take().op;
      operands.push_back({binary(precedence + 1), op});
    }
    left = checked(make_operation(form, std::move(operands)));
  }
  return left;
}

Expr Parser::unary() {
  const Operator op = token_.op;
  if (op != Operator::minus && op != Operator::plus && op != Operator::logical_not &&
      op != Operator::bit_not) {
    return fallbacks(suffixes(primary()));
  }
  take();
  // There is no integer -0, so that would lose its sign.
  if (op == Operator::minus && token_.type == Type::number && token_.text != "0") {
    return fallbacks(suffixes(number(true)));
  }
  const Level level(*this);
  std::vector<Operand> operands;
  operands.push_back({unary(), op});
  return checked(make_operation(Form::unary, std::move(operands)));
}

Expr Parser::fallbacks(Expr first) {
  if (token_.type != Type::fallback) return first;
  const Level level(*this);
  std::vector<Operand> operands;
  operands.push_back({std::move(first)});
  while (token_.type == Type::fallback) {
    take();
    operands.push_back({token_.type == Type::op ? unary() : suffixes(primary())});
  }
  return checked(make_operation(Form::fallback, std::move(operands)));
}

Expr Parser::suffixes(Expr base) {
  while (true) {
    if (accept('.')) {
      base = selection(std::move(base));
    } else if (accept('[')) {
      const Level level(*this);
      base = checked(operation(Form::subscript, std::move(base), expression()));
      expect(']');
    } else {
      return base;
    }
  }
}

Expr Parser::selection(Expr base) {
  if (const auto prefix = as_prefix(cell_of(base))) return reference_to(name(), prefix);
  return checked(operation(Form::selection, std::move(base), reference_to(name())));
}

Expr Parser::primary() {
  switch (token_.type) {
    case Type::constant: return Expr(take().value);
    case Type::number: return number(false);
    case Type::name: return reference_or_call();
    default: return bracketed();
  }
}

Expr Parser::bracketed() {
  const Level level(*this);
  if (accept('{')) return list();
  if (accept('[')) return checked(make_ad(attributes()));
  if (accept('.')) return operation(Form::root_selection, reference_to(name()));
  if (!accept('(')) refuse("a value");
  Expr inner = expression();
  expect(')');
  return checked(operation(Form::group, std::move(inner)));
}

Expr Parser::number(bool negative) {
  const Token token = take();
  const std::string_view digits = token.text;
  if (!std::ranges::all_of(digits, is_digit)) return Expr(negative ? -real_from(digits) : real_from(digits));
  if (digits.size() > 1 && digits[0] == '0')
    throw SyntaxError(token.offset, "an integer cannot begin with 0");
  std::uint64_t magnitude = 0;
  const std::uint64_t largest = std::uint64_t{std::numeric_limits<std::int64_t>::max()} + (negative ? 1 : 0);
  if (std::from_chars(digits.data(), digits.data() + digits.size(), magnitude).ec != std::errc() ||
      magnitude > largest) {
    throw SyntaxError(token.offset, "this integer does not fit in 64 bits");
  }
  return Expr(negative ? 0 - magnitude : magnitude);
}

Expr Parser::reference_or_call() {
  const Token word = take();
  if (!accept('(')) return reference_to(word);
  if (name_of(word).size() > limits::name_bytes) {
    throw SyntaxError(word.offset, "this name is too long for a function", ErrorCode::limit_exceeded);
  }
  const Level level(*this);
  std::vector<Operand> arguments;
  if (!at(')')) {
    do {
      arguments.push_back({expression()});
    } while (accept(',') || accept(';'));
  }
  expect(')');
  return checked(call_or_constant(name_of(word), std::move(arguments)));
}

Expr Parser::list() {
  std::vector<Expr> items;
  if (!at('}')) {
    do {
      items.push_back(expression());
    } while (accept(','));
  }
  expect('}');
  return checked(make_list(std::move(items)));
}

Ad Parser::attributes() {
  Ad ad;
  while (!accept(']')) {
    Attribute attribute = assignment();
    ad.set(attribute.name, std::move(attribute.expr));
    if (!at(';') && !at(']')) refuse("';' or ']'");
    while (at(';')) take();
  }
  return ad;
}

Attribute Parser::assignment() {
  if (depth_ == 0) tokens_ = 0;
  const Token word = name();
  const Name assigned =
      accepted(depth_ == 0 ? Name::from_input(name_of(word)) : intern_in(room_, name_of(word)), word);
  expect('=');
  return {assigned, expression()};
}

Token Parser::name() {
  if (token_.type != Type::name) refuse("an attribute name");
  return take();
}

Token Parser::take() {
  if (++tokens_ > most_tokens) throw too_large(token_.offset);
  return std::exchange(token_, lexer_.next());
}

bool Parser::at(char punctuation) const {
  return token_.type == Type::punctuation && token_.text[0] == punctuation;
}

bool Parser::accept(char punctuation) {
  if (!at(punctuation)) return false;
  take();
  return true;
}

void Parser::expect(char punctuation) {
  if (!accept(punctuation)) refuse(fmt::format("'{}'", punctuation));
}

void Parser::expect_end() {
  if (token_.type != Type::end) refuse("an operator or the end");
}

void Parser::refuse(std::string_view expected) const {
  if (token_.type == Type::end) {
    throw SyntaxError(token_.offset, fmt::format("expected {}, but the text ends", expected));
  }
  std::string_view hint;
  if (at('=')) hint = "; use == to compare";
  if (equal_ignoring_case(token_.text, "and")) hint = "; use &&";
  if (equal_ignoring_case(token_.text, "or")) hint = "; use ||";
  throw SyntaxError(token_.offset, fmt::format("expected {}, but found '{}'{}", expected,
                                               printable(token_.text.substr(0, 40)), hint));
}

Expr Parser::checked(Expr made) const {
  const Extent extent = extent_of(cell_of(made));
  if (extent.depth > limits::nesting) throw too_deep(token_.offset);
  if (extent.terms > limits::terms) throw too_large(token_.offset);
  return made;
}

Result<Expr> parse_printed(std::string_view text, Syntax syntax, Room room) {
  try {
    return Parser(text, syntax, room).whole_expression();
  } catch (const SyntaxError& error) {
    return fail(error.located_in(text));
  }
}

Result<Expr> parse(std::string_view text, Syntax syntax) {
  return parse_within_limit(text, syntax, Room::nested);
}

Result<Expr> parse_evaluated(std::string_view text) {
  return parse_within_limit(text, Syntax::new_style, Room::evaluated);
}

}  // namespace kettle::classad
