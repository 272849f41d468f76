#pragma once

#include <chrono>
#include <cstdint>

namespace kettle {

using Duration = std::chrono::steady_clock::duration;
/// Monotonic, and meaningful only on the host that read it.
using Instant = std::chrono::steady_clock::time_point;
using UnixSeconds = std::int64_t;

/// The time that logic is given: `steady` for deadlines, `wall` for what people read.
struct Now {
  Instant steady;
  UnixSeconds wall = 0;
};

}  // namespace kettle
