#pragma once

#include <optional>

#include "messages/time.hpp"
#include "runtime/files/descriptor.hpp"

namespace kettle::platform {

/// A descriptor that is readable from a set time on. Unlike a timeout, it is not put off by a suspension.
Descriptor make_alarm();
/// Replaces the time that it had.
void set_alarm(const Descriptor& alarm, std::optional<Instant> time);

}  // namespace kettle::platform
