// What a job is held to on its slot.
#pragma once

#include "actors/slot/job_place.hpp"
#include "runtime/process/protocol.hpp"

namespace kettle {

std::string_view to_string(CpuLimit limit);

/// Whether Podman or Docker runs it, outside the keeper's tree.
bool runs_in_engine(const JobPlace& place);

/// Only those that can be had on this machine.
ProcessLimits limits_for(const JobPlace& place);

Allowance allowance_of(const JobPlace& place);

bool may_be_out_of_memory(const ProcessEnded& ended);
/// For an end that may be: set if it is.
std::optional<Hold> memory_hold(const JobPlace& place, const ProcessEnded& ended, const NodeName& machine);

}  // namespace kettle
