// The clock, and absolute and relative times.

#include <fmt/core.h>

#include <cmath>
#include <ctime>

#include "messages/classad/functions/function.hpp"
#include "messages/classad/internal/time_text.hpp"

namespace kettle::classad {
namespace {

/// libc may look at the zone's file each time that it converts a local time.
constexpr std::uint64_t steps_per_conversion = 256;
constexpr std::int64_t seconds_per_day = 86'400;

Cell local_time_at(std::int64_t unix_seconds) { return cell_of(Value::abstime(in_local_zone(unix_seconds))); }
Cell reltime_cell(std::int64_t seconds) { return cell_of(Value::reltime(static_cast<double>(seconds))); }

/// An absolute time as it is, and a number as seconds since 1970 in the local zone.
Cell as_abstime(Cell value) {
  if (value.kind == Kind::abstime) return value;
  if (value.kind == Kind::integer) return local_time_at(value.integer);
  return value.kind == Kind::real ? local_time_at(truncated(value.real)) : error_cell;
}

Cell unix_time(const Call& call) { return integer_cell(call.evaluator.now()); }
Cell current_time(const Call& call) { return local_time_at(call.evaluator.now()); }
Cell time_zone_offset(const Call& call) {
  return reltime_cell(in_local_zone(call.evaluator.now()).offset_seconds);
}

Cell day_time(const Call& call) {
  const std::tm calendar = calendar_of(in_local_zone(call.evaluator.now()));
  return reltime_cell((calendar.tm_hour * 60 + calendar.tm_min) * 60 + calendar.tm_sec);
}

Cell absolute_time(const Call& call) {
  if (call.size() == 0) return current_time(call);
  const Arguments arguments(call);
  Cell time = arguments[0];
  const auto offset = arguments[1].kind == Kind::boolean ? std::nullopt : call.as_real(arguments[1]);
  if (call.size() == 2 && !offset) return error_cell;
  if (time.kind == Kind::undefined || time.kind == Kind::abstime) return time;
  if (time.kind == Kind::reltime) time = real_cell(time.real);
  time = time.kind == Kind::string ? cell_of(read_abstime(string_in(time))) : as_abstime(time);
  if (time.kind == Kind::error || !offset) return time;
  return cell_of(
      Value::abstime({time.integer, static_cast<std::int32_t>(truncated(*offset) % seconds_per_day)}));
}

Cell relative_time(const Call& call) {
  const Cell value = Arguments(call)[0];
  if (value.kind == Kind::string) return cell_of(read_reltime(string_in(value)));
  const auto seconds = value.kind == Kind::boolean ? std::nullopt : call.as_real(value);
  return seconds ? cell_of(Value::reltime(*seconds)) : undefined_or_error(value);
}

Cell format_time(const Call& call) {
  const Arguments arguments(call);
  const Cell time = call.size() == 0 ? current_time(call) : as_abstime(arguments[0]);
  if (time.kind == Kind::error || (call.size() == 2 && arguments[1].kind != Kind::string)) return error_cell;
  const std::string format(arguments.text(1, "%c"));
  if (!call.evaluator.spend(format.size() * steps_per_conversion / 2)) return error_cell;

  std::tm calendar{};
  const std::time_t seconds = time.integer;
  if (localtime_r(&seconds, &calendar) == nullptr || calendar.tm_gmtoff != time_in(time).offset_seconds) {
    calendar = calendar_of(time_in(time));
  }
  std::string text(256 + format.size() * 16, '\0');
  text.resize(std::strftime(text.data(), text.size(), format.c_str(), &calendar));
  return call.evaluator.keep_string(text);
}

/// A length of time in its units. None is negative.
struct Span {
  explicit Span(std::uint64_t total)
      : days(total / seconds_per_day),
        hours(total / 3600 % 24),
        minutes(total / 60 % 60),
        seconds(total % 60) {}

  std::uint64_t days;
  std::uint64_t hours;
  std::uint64_t minutes;
  std::uint64_t seconds;
};

Span span_of(double seconds) { return Span(static_cast<std::uint64_t>(truncated(std::abs(seconds)))); }

Cell interval(const Call& call) {
  const auto seconds = call.as_real(call[0]);
  if (!seconds) return error_cell;
  const Span span = span_of(*seconds);
  std::string text = *seconds <= -1 ? "-" : "";
  if (span.days > 0) {
    text += fmt::format("{}+{:02}:{:02}:{:02}", span.days, span.hours, span.minutes, span.seconds);
  } else if (span.hours > 0) {
    text += fmt::format("{}:{:02}:{:02}", span.hours, span.minutes, span.seconds);
  } else if (span.minutes > 0) {
    text += fmt::format("{}:{:02}", span.minutes, span.seconds);
  } else {
    text += std::to_string(span.seconds);
  }
  return call.evaluator.keep_string(text);
}

Ad parts_of_reltime(double seconds) {
  const Span span = span_of(seconds);
  // The largest part that is not zero carries the sign.
  bool negative = seconds < 0;
  const auto with_sign = [&](std::uint64_t part) {
    const auto amount = static_cast<std::int64_t>(part);
    return amount != 0 && std::exchange(negative, false) ? -amount : amount;
  };
  Ad parts;
  parts.set("Type"_attr, "RelativeTime");
  parts.set("Days"_attr, with_sign(span.days));
  parts.set("Hours"_attr, with_sign(span.hours));
  parts.set("Minutes"_attr, with_sign(span.minutes));
  parts.set("Seconds"_attr, std::fmod(negative ? seconds : std::abs(seconds), 60));
  return parts;
}

Ad parts_of_abstime(AbsoluteTime time) {
  const std::tm calendar = calendar_of(time);
  Ad parts;
  parts.set("Type"_attr, "AbsoluteTime");
  parts.set("Year"_attr, calendar.tm_year + 1900);
  parts.set("Month"_attr, calendar.tm_mon + 1);
  parts.set("Day"_attr, calendar.tm_mday);
  parts.set("Hours"_attr, calendar.tm_hour);
  parts.set("Minutes"_attr, calendar.tm_min);
  parts.set("Seconds"_attr, calendar.tm_sec);
  parts.set("Offset"_attr, time.offset_seconds);
  return parts;
}

Cell split_time(const Call& call) {
  const Cell value = call[0];
  const Cell time = value.kind == Kind::reltime ? value : as_abstime(value);
  if (time.kind == Kind::error) return undefined_or_error(value);
  Ad parts = time.kind == Kind::reltime ? parts_of_reltime(time.real) : parts_of_abstime(time_in(time));
  call.evaluator.allocate(sizeof(AdNode) + sizeof(Attribute) * parts.own().size());
  return call.evaluator.value_of_kept(make_ad(std::move(parts)), call.scope);
}

template <int std::tm::*Field, int First = 0>
Cell calendar_field(Cell time) {
  return time.kind == Kind::abstime ? integer_cell(calendar_of(time_in(time)).*Field + First) : error_cell;
}

template <std::uint64_t Span::*Field>
Cell span_field(Cell time) {
  if (time.kind != Kind::reltime) return error_cell;
  return integer_cell(static_cast<std::int64_t>(span_of(time.real).*Field) * (time.real < 0 ? -1 : 1));
}

template <int std::tm::*CalendarField, std::uint64_t Span::*SpanField>
Cell clock_field(Cell time) {
  return time.kind == Kind::abstime ? calendar_field<CalendarField>(time) : span_field<SpanField>(time);
}

template <Cell (*Field)(Cell)>
Cell get(const Call& call) {
  return Field(call[0]);
}

constexpr auto functions = std::to_array<Function>({
    {"time", 0, 0, unix_time},
    {"currentTime", 0, 0, current_time, 16},
    {"timeZoneOffset", 0, 0, time_zone_offset, 16},
    {"dayTime", 0, 0, day_time, 32},
    {"absTime", 0, 2, absolute_time, steps_per_conversion},
    {"relTime", 1, 1, relative_time, 16},
    {"formatTime", 0, 2, format_time, 64},
    {"interval", 1, 1, interval, 32},
    {"splitTime", 1, 1, split_time, 64},
    {"getYear", 1, 1, get<calendar_field<&std::tm::tm_year, 1900>>, 8},
    {"getMonth", 1, 1, get<calendar_field<&std::tm::tm_mon, 1>>, 8},
    {"getDayOfYear", 1, 1, get<calendar_field<&std::tm::tm_yday>>, 8},
    {"getDayOfMonth", 1, 1, get<calendar_field<&std::tm::tm_mday>>, 8},
    {"getDayOfWeek", 1, 1, get<calendar_field<&std::tm::tm_wday>>, 8},
    {"getDays", 1, 1, get<span_field<&Span::days>>, 8},
    {"getHours", 1, 1, get<clock_field<&std::tm::tm_hour, &Span::hours>>, 8},
    {"getMinutes", 1, 1, get<clock_field<&std::tm::tm_min, &Span::minutes>>, 8},
    {"getSeconds", 1, 1, get<clock_field<&std::tm::tm_sec, &Span::seconds>>, 8},
});

}  // namespace

std::span<const Function> time_functions() { return functions; }

}  // namespace kettle::classad
