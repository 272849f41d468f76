#pragma once

// The limits that a node was started under, and its means of limiting jobs.

#include <filesystem>
#include <string>

#include "messages/error.hpp"

namespace kettle::platform {

struct InheritedLimits {
  std::int32_t nice = 0;
  /// How many its affinity allows.
  std::uint32_t cores = 0;
  /// In cores, or 0 for none.
  double cpu_quota = 0;
};

InheritedLimits inherited_limits();

/// If this process's cgroup v2 has been delegated to it, moves it into a leaf of that, and returns the
/// folder, in which jobs' cgroups can then be made. Otherwise it changes nothing, and says why. `root` has
/// `proc` and `sys` in it.
Result<std::filesystem::path> take_delegated_cgroup(const std::filesystem::path& root = "/");

/// The controllers that this user's rootless containers can have, as "cpu memory pids".
std::string rootless_controllers();

}  // namespace kettle::platform
