#include "messages/classad/internal/time_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "messages/classad/internal/letters.hpp"
#include "messages/text.hpp"

namespace kettle::classad {
namespace {

/// Takes exactly `count` digits from the front.
std::optional<int> take_digits(std::string_view& text, std::size_t count) {
  if (text.size() < count || !std::ranges::all_of(text.substr(0, count), is_digit)) return std::nullopt;
  int number = 0;
  std::from_chars(text.data(), text.data() + count, number);
  text.remove_prefix(count);
  return number;
}

/// Takes a final `Z`, `+hh:mm` or `+hhmm`, and gives its offset.
std::optional<std::int32_t> take_zone(std::string_view& text) {
  text = trim(text);
  if (text.ends_with('Z') || text.ends_with('z')) {
    text.remove_suffix(1);
    return 0;
  }
  const std::size_t sign = text.find_last_of("+-");
  if (sign == std::string_view::npos) return std::nullopt;
  std::string_view zone = text.substr(sign + 1);
  const auto hours = take_digits(zone, 2);
  if (zone.starts_with(':')) zone.remove_prefix(1);
  const auto minutes = take_digits(zone, 2);
  if (!hours || !minutes || !zone.empty()) return std::nullopt;
  const int offset = (*hours * 3600 + *minutes * 60) * (text[sign] == '-' ? -1 : 1);
  text = text.substr(0, sign);
  return offset;
}

struct TimeField {
  double amount;
  /// The letter or sign after it. The last field may have none, which stands for seconds.
  char mark;
};

std::optional<TimeField> take_field(std::string_view& text) {
  if (!is_digit(text[0]) && text[0] != '.') return std::nullopt;
  TimeField field{0, 's'};
  const auto read = std::from_chars(text.data(), text.data() + text.size(), field.amount);
  if (read.ec != std::errc()) return std::nullopt;
  text = trim(text.substr(static_cast<std::size_t>(read.ptr - text.data())));
  if (text.empty()) return field;
  field.mark = static_cast<char>(text[0] == '+' ? 'd' : folded(text[0]));
  text = trim(text.substr(1));
  return field;
}

}  // namespace

std::tm calendar_of(AbsoluteTime time) {
  const std::time_t shifted = time.unix_seconds + time.offset_seconds;
  std::tm calendar{};
  gmtime_r(&shifted, &calendar);
  return calendar;
}

AbsoluteTime in_local_zone(std::int64_t unix_seconds) {
  const std::time_t time = unix_seconds;
  std::tm calendar{};
  localtime_r(&time, &calendar);
  return {unix_seconds, static_cast<std::int32_t>(calendar.tm_gmtoff)};
}

std::string abstime_text(AbsoluteTime time) {
  const std::tm calendar = calendar_of(time);
  const int minutes = std::abs(time.offset_seconds) / 60;
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{:02}:{:02}", calendar.tm_year + 1900,
                     calendar.tm_mon + 1, calendar.tm_mday, calendar.tm_hour, calendar.tm_min,
                     calendar.tm_sec, time.offset_seconds > 0 ? '+' : '-', minutes / 60, minutes % 60);
}

std::string reltime_text(double seconds) {
  std::string text = seconds < 0 ? "-" : "";
  const auto minutes = static_cast<std::int64_t>(std::abs(seconds)) / 60;
  if (minutes >= 1440) text += fmt::format("{}+", minutes / 1440);
  if (minutes >= 60) text += fmt::format("{:02}:", minutes / 60 % 24);
  if (minutes >= 1) text += fmt::format("{:02}:", minutes % 60);
  return text + fmt::format("{:02g}", std::fmod(std::abs(seconds), 60));
}

std::string exact_reltime_text(double seconds) {
  std::string text = reltime_text(seconds);
  return read_reltime(text).as_reltime() == seconds ? text : fmt::format("{}", seconds);
}

bool names_zone(std::string_view text) { return take_zone(text).has_value(); }

Value read_abstime(std::string_view text) {
  const auto zone = take_zone(text);
  // Year, month, day, hour, minute and second. Anything may separate them, and the later ones may be left
  // out.
  std::array fields{0, 1, 1, 0, 0, 0};
  for (std::size_t index = 0; index < fields.size(); ++index) {
    text.remove_prefix(std::min(text.find_first_of("0123456789"), text.size()));
    if (index > 0 && text.empty()) break;
    const auto field = take_digits(text, index == 0 ? 4 : 2);
    if (!field) return Value::error();
    fields[index] = *field;
  }
  if (std::ranges::any_of(text, is_digit)) return Value::error();
  std::tm calendar{.tm_sec = fields[5],
                   .tm_min = fields[4],
                   .tm_hour = fields[3],
                   .tm_mday = fields[2],
                   .tm_mon = fields[1] - 1,
                   .tm_year = fields[0] - 1900,
                   .tm_isdst = -1};
  return Value::abstime(zone ? AbsoluteTime{timegm(&calendar) - *zone, *zone}
                             : in_local_zone(std::mktime(&calendar)));
}

Value read_reltime(std::string_view text) {
  constexpr std::string_view marks = "smhd";
  constexpr std::array<double, 4> seconds_in{1, 60, 3600, 86'400};
  text = trim(text);
  const bool negative = text.starts_with('-');
  if (negative) text = trim(text.substr(1));

  std::array<TimeField, marks.size()> fields{};
  std::size_t count = 0;
  while (!text.empty()) {
    const auto field = take_field(text);
    if (!field || count == fields.size()) return Value::error();
    fields[count++] = *field;
  }
  if (count == 0) return Value::error();

  // From the right, each field has a larger unit than the last. A colon means the next one up.
  double seconds = 0;
  for (std::size_t smallest = 0; count > 0;) {
    const TimeField& field = fields[--count];
    const std::size_t unit = field.mark == ':' ? std::max<std::size_t>(smallest, 1) : marks.find(field.mark);
    if (unit < smallest || unit >= marks.size()) return Value::error();
    seconds += field.amount * seconds_in[unit];
    smallest = unit + 1;
  }
  return Value::reltime(negative ? -seconds : seconds);
}

}  // namespace kettle::classad
