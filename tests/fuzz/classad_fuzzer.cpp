// Reads the input as an expression in each syntax and as ads in each form. Whatever is accepted has to
// evaluate, and to come back unchanged from being written and read again.

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "messages/classad/evaluate.hpp"
#include "messages/classad/json.hpp"
#include "messages/classad/long_form.hpp"
#include "messages/classad/new_form.hpp"
#include "messages/classad/references.hpp"

namespace kettle::classad {
namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

template <class T>
void require_same(const Result<T>& read, const T& written) {
  require(read && *read == written);
}

void check_text(const Expr& expr) {
  for (const Syntax syntax : {Syntax::old_style, Syntax::new_style}) {
    const std::string text = to_text(expr, syntax);
    require(text.find_first_of("\n\r\x1b") == std::string::npos);
    require_same(parse(text, syntax), expr);
  }
}

void check_expression(const Expr& expr, const Ad& my) {
  static const Ad target =
      parse_new_form(R"([a = 1; b = "x, y"; c = {a, [d = 2.5]}; d = TARGET.a])").value().at(0);
  check_text(expr);
  references(expr, my);
  require(!clauses(expr).empty());
  const Value value = evaluate(expr, my, {.now = 1'700'000'000, .target = &target});
  to_plain_text(value);
  check_text(Expr(value));
}

void check_ads(const Result<std::vector<Ad>>& ads) {
  if (!ads) return;
  for (const Ad& ad : *ads) {
    for (const Attribute& attribute : ad.own()) check_expression(attribute.expr, ad);
    if (!ad.own().empty()) require_same(parse_long_form(to_long_form(ad)), {ad});
    require_same(parse_new_form(to_new_form(ad)), {ad});
    const auto from_json = parse_json(to_json(ad));
    require(from_json || from_json.error().code == ErrorCode::limit_exceeded);
  }
}

void check(std::string_view input) {
  for (const Syntax syntax : {Syntax::old_style, Syntax::new_style}) {
    if (const Result<Expr> expr = parse(input, syntax)) check_expression(*expr, Ad());
  }
  check_ads(parse_long_form(input));
  check_ads(parse_new_form(input));
  check_ads(parse_json(input));
}

}  // namespace
}  // namespace kettle::classad

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  kettle::classad::check(std::string(data, data + size));
  return 0;
}
