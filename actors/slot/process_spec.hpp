#pragma once

// Between a job's ad and its process.

#include "actors/transfer/job_files.hpp"
#include "runtime/process/protocol.hpp"

namespace kettle {

/// Fails if the job's arguments or environment cannot be read.
Result<ProcessSpec> process_spec(const classad::Ad& job, const classad::Ad& slot, const ProcessPaths& paths,
                                 const std::filesystem::path& sandbox, const Account& account);

/// With HTCondor's code for the step, and a reason that names the path.
Hold hold_for(const LaunchFailed& failure, const ProcessPaths& paths, const NodeName& machine);

/// How to ask the job to end: its `KillSig`, and its `JobMaxVacateTime` if that is the shorter.
StopProcess soft_kill(const classad::Ad& job, Duration longest_grace);

}  // namespace kettle
