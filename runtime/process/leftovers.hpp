#pragma once

// Ending the processes of jobs that have no keeper any more. These are known only by marks that a job can
// shed if it tries, so this is the second line of defence.

#include <sys/types.h>

#include <filesystem>
#include <string>

#include "messages/error.hpp"
#include "runtime/process/protocol.hpp"

namespace kettle {

/// For a node that is starting, before it launches anything. Waits for the keepers of the node before it to
/// go. Then, if the folder `sandboxes` has anything in it, kills every process whose `_CONDOR_SCRATCH_DIR` is
/// below that folder, and their descendants. Each step gets `patience`.
Result<> end_leftover_processes(const std::filesystem::path& keepers_lock,
                                const std::filesystem::path& sandboxes,
                                Duration patience = std::chrono::seconds(15));

/// What tells one job's processes from all others.
struct JobMarks {
  std::string scratch;
  uid_t owner = 0;
  /// The first process's id, or 0 if that is not known.
  pid_t session = 0;
};

JobMarks marks_of(const ProcessSpec& spec);

/// A process has no environment for a moment while it calls exec, so one look that finds none is not enough.
constexpr int clean_looks_needed = 2;

/// Returns how many were alive.
std::size_t kill_processes_of(const JobMarks& job);

}  // namespace kettle
