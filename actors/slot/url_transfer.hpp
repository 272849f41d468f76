// URLs are fetched and sent by `kettle-url`, which the slot's keeper runs as it would the job.
#pragma once

#include <span>

#include "actors/slot/job_place.hpp"
#include "runtime/process/protocol.hpp"

namespace kettle {

enum class UrlDirection : std::uint8_t { fetch, send };

/// How many of the first `files` one run can take, since exec bounds an environment. At least one, if any.
std::size_t urls_in_one_run(std::span<const UrlFile> files);

/// A file that has been sent is removed from the sandbox. If the helper exits with 0, it leaves nothing of
/// its own there. Otherwise the file that is the spec's `error` says what went wrong.
ProcessSpec url_transfer_spec(UrlDirection direction, std::span<const UrlFile> files, const JobPlace& place);

/// For a helper that failed. `report` is the end of its `error` file.
Hold url_transfer_hold(UrlDirection direction, const ExitStatus& exit, std::string_view report,
                       const NodeName& machine);

}  // namespace kettle
