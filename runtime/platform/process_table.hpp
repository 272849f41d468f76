#pragma once

// Finding processes by looking at every one on the machine, which is slow: it is for what a job leaves
// behind.

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace kettle::platform {

struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  pid_t session = 0;
  uid_t owner = 0;
  /// It has ended, and waits to be reaped.
  bool is_zombie = false;
};

/// Nothing if there is no such process.
std::optional<ProcessInfo> find_process(pid_t pid);

/// A variable of the environment that a process was started with, if this one may read that.
std::optional<std::string> environment_variable(pid_t pid, std::string_view name);

/// For a caller that adopts orphans, and whose children have all left its session. One descendant may escape
/// by forking, so repeat this until there is no child left to reap.
void kill_descendants();

/// Kills the processes that `is_chosen` picks and their descendants, but never the caller. Returns how many
/// of them were alive. One may fork as it is found, so repeat this until there is none.
std::size_t kill_process_trees(const std::function<bool(const ProcessInfo&)>& is_chosen);

}  // namespace kettle::platform
