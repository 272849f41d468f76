#include "messages/quoted_words.hpp"

#include <optional>
#include <utility>

namespace kettle {
namespace {

constexpr bool separates(char letter) {
  return letter == ' ' || letter == '\t' || letter == '\n' || letter == '\r';
}

}  // namespace

tl::expected<std::vector<std::string>, std::size_t> split_quoted_words(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  std::optional<std::size_t> opened;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!opened && separates(text[at])) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (text[at] != '\'') {
      words.back() += text[at];
    } else if (!opened) {
      opened = at;
    } else if (text.substr(at).starts_with("''")) {
      words.back() += text[at++];
    } else {
      opened.reset();
    }
  }
  if (opened) return tl::unexpected(*opened);
  return words;
}

void append_quoted_word(std::string& words, std::string_view word) {
  if (!words.empty()) words += ' ';
  if (word.empty()) words += "''";
  bool in_quotes = false;
  for (const char letter : word) {
    const bool special = letter == '\'' || separates(letter);
    if (std::exchange(in_quotes, special) != special) words += '\'';
    words.append(letter == '\'' ? 2 : 1, letter);
  }
  if (in_quotes) words += '\'';
}

}  // namespace kettle
