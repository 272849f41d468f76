#pragma once

#include <optional>
#include <string>

#include "messages/classad/ad.hpp"
#include "messages/time.hpp"

namespace kettle::cli {

/// The policy that will take a held job out of its hold if nobody touches it: "periodic_release = EXPR".
/// Nothing changes a held job but time, so this tries the job's expressions at times up to years ahead.
std::optional<std::string> policy_that_lifts(const classad::Ad& held_job, UnixSeconds now);

}  // namespace kettle::cli
