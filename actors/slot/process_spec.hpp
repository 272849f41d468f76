#pragma once

// Between a job's ad and its process.

#include "actors/slot/job_place.hpp"
#include "runtime/process/protocol.hpp"

namespace kettle {

/// Fails if the job's arguments or environment cannot be read, or the machine lacks what it is to run in.
Result<ProcessSpec> process_spec(const JobPlace& place);

/// Whether it is one that tells a library how many threads to start.
bool is_thread_variable(std::string_view name);

/// With HTCondor's code for the step, and a reason that names the path.
Hold hold_for(const LaunchFailed& failure, const ProcessPaths& paths, const NodeName& machine);

/// How to ask the job to end: its signal for that cause, and its own grace if that is the shorter.
StopProcess soft_kill(const classad::Ad& job, StopCause cause, Duration longest_grace);

}  // namespace kettle
