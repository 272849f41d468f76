#pragma once

#include <algorithm>
#include <string_view>

/// ASCII's classes, whatever the locale. They are inline because matching and parsing lean on them.
namespace kettle::classad {

constexpr std::string_view white_space = " \t\r\n\f\v";

constexpr bool is_space(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }
constexpr bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

constexpr unsigned char folded(char letter) {
  return static_cast<unsigned char>(letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter);
}

constexpr bool starts_name(char letter) {
  return (folded(letter) >= 'a' && folded(letter) <= 'z') || letter == '_';
}
constexpr bool continues_name(char letter) { return starts_name(letter) || is_digit(letter); }

constexpr int compare_bytes(std::string_view left, std::string_view right) { return left.compare(right); }

/// Negative, zero or positive, as from `strcasecmp`.
constexpr int compare_ignoring_case(std::string_view left, std::string_view right) {
  const std::size_t common = std::min(left.size(), right.size());
  for (std::size_t index = 0; index < common; ++index) {
    if (left[index] == right[index]) continue;
    if (const int difference = folded(left[index]) - folded(right[index]); difference != 0) return difference;
  }
  return static_cast<int>(left.size() > common) - static_cast<int>(right.size() > common);
}

}  // namespace kettle::classad
