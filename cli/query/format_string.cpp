#include "cli/query/format_string.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdio>

#include "cli/query/cells.hpp"
#include "cli/query/table.hpp"
#include "messages/text.hpp"

namespace kettle::cli {
namespace {

constexpr std::string_view integer_letters = "diouxX";
constexpr std::string_view real_letters = "eEfFgG";
constexpr std::string_view other_letters = "cTYsvVrR";

bool is_one_of(std::string_view letters, char letter) {
  return letters.find(letter) != std::string_view::npos;
}

std::string_view take_any_of(std::string_view letters, std::string_view& rest) {
  const std::string_view taken = rest.substr(0, rest.find_first_not_of(letters));
  rest.remove_prefix(taken.size());
  return taken;
}

/// Anything past the limit reads as one more than it.
std::size_t take_size(std::string_view& rest) {
  std::size_t size = 0;
  for (const char digit : take_any_of("0123456789", rest)) {
    size = std::min(size * 10 + static_cast<std::size_t>(digit - '0'), FormatString::max_width + 1);
  }
  return size;
}

/// `rest` follows a backslash, and is not empty.
char take_escape(std::string_view& rest) {
  const bool hexadecimal = rest.starts_with('x');
  const std::string_view digits = hexadecimal ? rest.substr(1, 2) : rest.substr(0, 3);
  unsigned code = 0;
  const auto read = std::from_chars(digits.data(), digits.data() + digits.size(), code, hexadecimal ? 16 : 8);
  if (read.ec == std::errc{}) {
    rest.remove_prefix(static_cast<std::size_t>(read.ptr - rest.data()));
    return static_cast<char>(code);
  }
  const char letter = rest.front();
  rest.remove_prefix(1);
  const std::size_t named = std::string_view("abfnrtv").find(letter);
  return named == std::string_view::npos ? letter : "\a\b\f\n\r\t\v"[named];
}

}  // namespace

std::optional<FormatString::Conversion> FormatString::take_conversion(std::string_view& rest) {
  std::string_view ahead = rest;
  Conversion conversion{.flags = std::string(take_any_of("-+ #0", ahead))};
  conversion.width = take_size(ahead);
  if (ahead.starts_with('.')) {
    ahead.remove_prefix(1);
    conversion.precision = take_size(ahead);
  }
  take_any_of("hlLqjz", ahead);
  if (ahead.empty()) return std::nullopt;
  conversion.letter = ahead.front();
  if (!is_one_of(integer_letters, conversion.letter) && !is_one_of(real_letters, conversion.letter) &&
      !is_one_of(other_letters, conversion.letter)) {
    return std::nullopt;
  }
  rest = ahead.substr(1);
  return conversion;
}

Result<FormatString> FormatString::parse(std::string_view text) {
  const auto wrong = [&](std::string_view cause) {
    return fail(ErrorCode::invalid_input, fmt::format("-format \"{}\": {}", text, cause));
  };
  FormatString format;
  for (std::string_view rest = text; !rest.empty();) {
    std::string& literal = format.conversion_.letter == 0 ? format.before_ : format.after_;
    const char next = rest.front();
    rest.remove_prefix(1);
    if (next == '\\' && !rest.empty()) {
      literal += take_escape(rest);
    } else if (auto conversion = next == '%' ? take_conversion(rest) : std::nullopt) {
      if (format.conversion_.letter != 0)
        return wrong("it has two conversions; give each a -format of its own");
      format.conversion_ = std::move(*conversion);
    } else {
      if (next == '%' && rest.starts_with('%')) rest.remove_prefix(1);
      literal += next;
    }
  }
  if (std::max(format.conversion_.width, format.conversion_.precision.value_or(0)) > max_width) {
    return wrong(fmt::format("a width or precision may be at most {}", max_width));
  }
  return format;
}

FormatString::Wants FormatString::wants() const {
  switch (conversion_.letter) {
    case 0: return Wants::nothing;
    case 's': return Wants::string;
    case 'v': return Wants::plain_value;
    case 'V': return Wants::quoted_value;
    case 'r':
    case 'R': return Wants::expression;
    default: return Wants::number;
  }
}

template <class Number>
std::string FormatString::printed(Number number, std::string_view length) const {
  // Built from checked parts alone, so it takes exactly this one argument.
  const std::string pattern = fmt::format("%{}*.*{}{}", conversion_.flags, length, conversion_.letter);
  constexpr std::size_t longest_double = 320;
  std::string text(conversion_.width + conversion_.precision.value_or(0) + longest_double, '\0');
  const int size =
      std::snprintf(text.data(), text.size(), pattern.c_str(), static_cast<int>(conversion_.width),
                    conversion_.precision ? static_cast<int>(*conversion_.precision) : -1, number);
  text.resize(static_cast<std::size_t>(std::max(size, 0)));
  return before_ + text + after_;
}

std::string FormatString::with_number(const classad::Value& value, bool for_terminal) const {
  if (is_one_of(real_letters, conversion_.letter)) {
    const auto real = value.as_real();
    return real ? printed(*real, "") : missing();
  }
  const auto integer = value.as_integer();
  if (!integer) return missing();
  switch (conversion_.letter) {
    case 'c': return with_text(std::string(1, static_cast<char>(*integer)), for_terminal);
    // As in HTCondor, these two come without the text around them.
    case 'T': return fmt::format("{:>12}", duration_cell(*integer));
    case 'Y': return date_cell(*integer);
    default: return printed(static_cast<long long>(*integer), "ll");
  }
}

std::string FormatString::with_text(std::string_view text, bool for_terminal) const {
  text = text.substr(0, conversion_.precision.value_or(text.size()));
  std::string out = before_;
  append_padded(for_terminal ? printable(text) : std::string(text), conversion_.width,
                is_one_of(conversion_.flags, '-') ? Align::left : Align::right, out);
  return out + after_;
}

}  // namespace kettle::cli
