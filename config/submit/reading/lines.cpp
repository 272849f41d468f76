#include "config/submit/reading/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "config/submit/fault.hpp"
#include "config/submit/limits.hpp"
#include "config/submit/words.hpp"

namespace kettle::submit {
namespace {

constexpr std::string_view byte_order_mark = "\uFEFF";

struct OddCharacter {
  std::string_view bytes;
  std::string_view name;
  std::string_view remedy;
};

constexpr auto odd_characters = std::to_array<OddCharacter>({
    {"\u201C", "a smart quote (U+201C)", "type \" in its place"},
    {"\u201D", "a smart quote (U+201D)", "type \" in its place"},
    {"\u201E", "a smart quote (U+201E)", "type \" in its place"},
    {"\u2018", "a smart quote (U+2018)", "type ' in its place"},
    {"\u2019", "a smart quote (U+2019)", "type ' in its place"},
    {"\u00A0", "a no-break space (U+00A0)", "type a space in its place"},
    {"\u202F", "a narrow no-break space (U+202F)", "type a space in its place"},
    {"\u3000", "an ideographic space (U+3000)", "type a space in its place"},
    {"\u200B", "a zero-width space (U+200B)", "delete it"},
    {byte_order_mark, "a byte-order mark (U+FEFF)", "delete it"},
    {"\u2013", "an en dash (U+2013)", "type - in its place"},
    {"\u2014", "an em dash (U+2014)", "type -- in its place"},
    {"\u2212", "a minus sign (U+2212)", "type - in its place"},
});

void check_length(std::string_view line) {
  if (line.size() > limits::value_bytes) {
    refuse_excess(fmt::format("the line is longer than the limit of {} bytes", limits::value_bytes));
  }
}

}  // namespace

Lines::Lines(std::string_view text) : rest_(text) {
  if (rest_.starts_with(byte_order_mark)) rest_.remove_prefix(byte_order_mark.size());
}

std::optional<std::string_view> Lines::next() {
  if (rest_.empty()) return std::nullopt;
  start_ = ++count_;
  const std::string_view line(rest_.begin(),
                              std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; }));
  rest_.remove_prefix(line.size());
  rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
  if (line.find('\0') != std::string_view::npos) {
    refuse("the file holds a NUL byte, so it is UTF-16 or no text at all. Save it as UTF-8");
  }
  check_length(line);
  return line;
}

std::optional<std::string> Lines::next_statement() {
  std::optional<std::string> joined;
  std::size_t first = 0;
  while (const auto raw = next()) {
    const std::string_view line = trim(*raw);
    if (line.starts_with('#') || (line.empty() && !joined)) continue;
    if (!joined) {
      joined.emplace();
      first = count_;
    }
    const bool continues = line.ends_with('\\');
    check_length(joined->append(line.substr(0, line.size() - (continues ? 1 : 0))));
    if (!continues) break;
  }
  if (!joined) return std::nullopt;
  start_ = first;
  return std::string(trim(*joined));
}

std::optional<std::string> odd_character_in(std::string_view text) {
  const auto* first = std::ranges::min_element(
      odd_characters, {}, [text](const OddCharacter& each) { return text.find(each.bytes); });
  if (text.find(first->bytes) == std::string_view::npos) return std::nullopt;
  return fmt::format("{}: {}", first->name, first->remedy);
}

bool has_trailing_comment(std::string_view value) {
  return value.find(" #") != std::string_view::npos || value.find("\t#") != std::string_view::npos;
}

std::string hint_for(std::string_view text) {
  if (const auto odd = odd_character_in(text)) return ". The line has " + *odd;
  return has_trailing_comment(text) ? ". A comment must be on a line of its own" : "";
}

}  // namespace kettle::submit
