#include "config/submit/work.hpp"

#include "config/submit/words.hpp"

namespace kettle::submit::work {

std::size_t of_parsing(std::string_view text) {
  const bool is_one_string = text.starts_with('"') && text.find('"', 1) == text.size() - 1;
  if (is_one_string) return text.size() + per_token;
  std::size_t tokens = 0;
  bool in_word = false;
  for (const char c : text) {
    const bool is_of_word = is_letter(c) || is_digit(c) || c == '_';
    if (is_of_word ? !in_word : !is_blank(c)) ++tokens;
    in_word = is_of_word;
  }
  return text.size() + tokens * per_token;
}

}  // namespace kettle::submit::work
