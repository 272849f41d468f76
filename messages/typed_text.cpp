#include "messages/typed_text.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>

namespace kettle {
namespace {

constexpr std::string_view plain_double_quote = "type a plain \"";
constexpr std::string_view plain_single_quote = "type a plain ', or \" around a string in an expression";
constexpr std::string_view plain_space = "type an ordinary space";

constexpr auto lookalikes = std::to_array<Lookalike>({
    {"\u201c", "a", "smart quote (U+201C)", plain_double_quote},
    {"\u201d", "a", "smart quote (U+201D)", plain_double_quote},
    {"\u201e", "a", "smart quote (U+201E)", plain_double_quote},
    {"\u2018", "a", "smart quote (U+2018)", plain_single_quote},
    {"\u2019", "a", "smart quote (U+2019)", plain_single_quote},
    {"\u00a0", "a", "no-break space (U+00A0)", plain_space},
    {"\u202f", "a", "narrow no-break space (U+202F)", plain_space},
    {"\u3000", "an", "ideographic space (U+3000)", plain_space},
    {"\u200b", "a", "zero-width space (U+200B)", "delete it"},
    {"\ufeff", "a", "byte-order mark (U+FEFF)", "delete it"},
    {"\u2013", "an", "en dash (U+2013)", "type a plain -"},
    {"\u2014", "an", "em dash (U+2014)", "type a plain - or --"},
    {"\u2212", "a", "minus sign (U+2212)", "type a plain -"},
});

}  // namespace

std::string Lookalike::complaint() const { return fmt::format("unexpected {}; {}", name, remedy); }

const Lookalike* lookalike_at(std::string_view text) {
  if (text.empty() || static_cast<unsigned char>(text.front()) < 0x80) return nullptr;
  for (const Lookalike& lookalike : lookalikes) {
    if (text.starts_with(lookalike.bytes)) return &lookalike;
  }
  return nullptr;
}

const Lookalike* lookalike_in(std::string_view text) {
  for (; !text.empty(); text.remove_prefix(1)) {
    if (const Lookalike* found = lookalike_at(text)) return found;
  }
  return nullptr;
}

std::optional<std::int64_t> whole_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::int64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return number;
}

}  // namespace kettle
