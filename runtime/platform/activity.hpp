#pragma once

// Signs that someone else is using the machine. What cannot be read is 0.

#include <filesystem>

#include "messages/time.hpp"

namespace kettle::platform {

/// When input was last read.
struct TerminalUse {
  UnixSeconds console = 0;
  /// Terminal windows and remote logins count too.
  UnixSeconds any = 0;
};

/// From the access times in `devices`, which is `/dev`.
TerminalUse last_terminal_use(const std::filesystem::path& devices);

std::int64_t seconds_since_boot();

/// Over a minute.
double load_average();

struct CpuTime {
  /// Of the whole machine, since it started.
  double all_seconds = 0;
  /// Of this process, and its descendants that have ended.
  double own_seconds = 0;
};

/// Counting the descendants that live as well takes a look at every process.
CpuTime cpu_time(bool with_living_descendants);

}  // namespace kettle::platform
