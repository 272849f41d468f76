#pragma once

// What passes between a node and its roles when it goes down more gently, or less, than by `StopRole` alone.

#include <cstdint>
#include <string>
#include <vector>

#include "messages/fields.hpp"

namespace kettle {

/// From the node: start no more jobs, for good, and leave alone those that have started. Replies: `RoleBusy`,
/// at once and whenever its counts change. `StopRole` may follow at any time.
struct FinishJobs {};

/// The jobs that a role has yet to see the end of, or whose results have yet to be committed.
struct UnfinishedJobs {
  static constexpr std::size_t most_examples = 5;

  std::uint64_t count = 0;
  /// Those among them whose machine, or whose submit host, is out of reach.
  std::uint64_t cut_off = 0;
  /// "12.0 on worker1" from a scheduler, and "12.0 from submit1" from a machine.
  std::vector<std::string> examples;
  bool operator==(const UnfinishedJobs&) const = default;
  KETTLE_FIELDS(count, cut_off, examples)
};

/// To the node, from a scheduler or a machine. With a count of 0, it has finished.
struct RoleBusy {
  UnfinishedJobs jobs;
};

/// From the node to its machine, after `StopRole`: kill what is still being vacated. A duplicate changes
/// nothing.
struct KillJobs {};

}  // namespace kettle
