#pragma once

#include <optional>

#include "messages/classad/ad.hpp"
#include "messages/job_status.hpp"
#include "runtime/actor/context.hpp"

namespace kettle {

/// Times an attempt against `allowed_job_duration` and `allowed_execute_duration`.
struct TimeLimits {
  /// When its turn came.
  std::optional<Instant> began;
  /// When its process started, or started again after a checkpoint. Absent while there is no process.
  std::optional<Instant> executing_since;

  /// The hold for a limit that has been passed. Otherwise the actor is woken when the next one is.
  /// No edit takes its process past `longest_run_seconds`.
  [[nodiscard]] std::optional<Hold> check(Context& context, const classad::Ad& job,
                                          std::optional<std::int64_t> longest_run_seconds) const;
};

}  // namespace kettle
