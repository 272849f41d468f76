#pragma once

#include <ctime>
#include <string>
#include <string_view>

#include "messages/classad/value.hpp"

namespace kettle::classad {

/// "2024-02-29T13:34:56+01:00"
std::string abstime_text(AbsoluteTime time);
/// "1+02:03:04", with about six digits of the seconds.
std::string reltime_text(double seconds);
/// The same if that loses nothing, or else a plain number of seconds.
std::string exact_reltime_text(double seconds);

/// These give `error` for text that is not such a time.
Value read_abstime(std::string_view text);
Value read_reltime(std::string_view text);
/// Whether an absolute time's text means the same in every time zone.
bool names_zone(std::string_view text);

/// The calendar and the clock in the time's own zone.
std::tm calendar_of(AbsoluteTime time);
AbsoluteTime in_local_zone(std::int64_t unix_seconds);

}  // namespace kettle::classad
