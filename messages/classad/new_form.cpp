#include "messages/classad/new_form.hpp"

#include "messages/classad/internal/parser.hpp"
#include "messages/classad/internal/printer.hpp"
#include "messages/typed_text.hpp"

namespace kettle::classad {

std::string to_new_form(const Ad& ad) {
  std::string text;
  Printer(text, Syntax::new_style, Fidelity::exact).ad(ad.sorted());
  return text;
}

Result<std::vector<Ad>> parse_new_form(std::string_view text) {
  text = without_byte_order_mark(text);
  try {
    return Parser(text, Syntax::new_style).whole_ads();
  } catch (const SyntaxError& error) {
    return fail(error.located_in(text, 1));
  }
}

}  // namespace kettle::classad
