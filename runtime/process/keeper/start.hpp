#pragma once

#include "runtime/platform/job_limits.hpp"
#include "runtime/process/keeper/wire.hpp"

namespace kettle::keeper {

/// Sets what every job inherits from the keeper, so that no job depends on how the node was started.
void prepare_inheritance();

/// Starts a job's first process, as the leader of a new session.
tl::expected<pid_t, LaunchFailed> start_process(const Command& command,
                                                const platform::JobCgroup* cgroup = nullptr);

/// What removes an engine's container. It points into the same payload as `client`.
Command cleanup_after(const Command& client);

}  // namespace kettle::keeper
