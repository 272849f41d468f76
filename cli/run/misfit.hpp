#pragma once

#include <optional>
#include <span>
#include <string>

#include "messages/classad/ad.hpp"
#include "messages/time.hpp"

namespace kettle::cli {

/// Why the job fits none of these partitionable slots, or nothing if it fits one.
std::optional<std::string> why_misfit(const classad::Ad& job, std::span<const classad::Ad> machines,
                                      UnixSeconds now);

}  // namespace kettle::cli
