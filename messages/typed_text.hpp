#pragma once

// Text as people type, paste and save it.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kettle {

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\ufeff";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

/// What word processors, web pages and editors put in place of ASCII.
struct Lookalike {
  std::string_view bytes;
  /// "a" or "an", to go before the name.
  std::string_view article;
  std::string_view name;
  std::string_view remedy;

  /// "unexpected en dash (U+2013); type a plain -"
  [[nodiscard]] std::string complaint() const;
};

/// The one that the text begins with, or null.
const Lookalike* lookalike_at(std::string_view text);
/// The first one anywhere in the text, or null.
const Lookalike* lookalike_in(std::string_view text);

/// Decimal digits after an optional sign, with nothing around them.
std::optional<std::int64_t> whole_number(std::string_view text);

}  // namespace kettle
