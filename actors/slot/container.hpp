// Jobs that run in a container.
#pragma once

#include <optional>
#include <string_view>

#include "actors/slot/job_place.hpp"
#include "runtime/process/protocol.hpp"

namespace kettle {

/// The paths by which a job knows its sandbox and the folder that it starts in.
struct JobView {
  std::filesystem::path sandbox;
  std::filesystem::path folder;
};

Result<JobView> view_in_container(const JobPlace& place);

/// Turns the spec of a job into that of the runtime which runs it in its image.
Result<ProcessSpec> in_container(ProcessSpec spec, const JobPlace& place, const JobView& view);

/// Whether the status may be the runtime's own, so that the end of standard error is worth reading.
bool may_not_have_started(const classad::Ad& job, const Toolset& tools, const ExitStatus& exit);

/// Set if the end of standard error shows that the runtime failed, and not the job.
std::optional<Hold> container_start_failure(const Toolset& tools, std::string_view error_tail,
                                            const NodeName& machine);

}  // namespace kettle
