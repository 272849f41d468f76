#pragma once

// What a run leaves in its job's ad, and what the job's own policy makes of how it ended.

#include "messages/scheduler.hpp"

namespace kettle {

/// Each of these returns only what changes.
classad::Ad record_place(const classad::Ad& slot, UnixSeconds now);
classad::Ad record_start(const classad::Ad& job, UnixSeconds now);
classad::Ad record_usage(const classad::Ad& job, const Usage& usage);
classad::Ad record_exit(const classad::Ad& job, const Exited& exited, std::uint64_t output_bytes);

/// Applies `OnExitHold` and then `OnExitRemove` to an ad that has its exit recorded.
Verdict apply_exit_policy(const classad::Ad& job, const Exited& exited, std::uint64_t output_bytes,
                          UnixSeconds now);

/// "exited with status 3 (see /home/ada/err)", or nothing for a job that succeeded.
std::optional<std::string> describe_failure(const classad::Ad& job, const Exited& exited);

}  // namespace kettle
