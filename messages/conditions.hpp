#pragma once

// What a machine's policy reads that changes as time passes. None of it crosses a link but as attributes.

#include <cstdint>
#include <optional>

#include "messages/ids.hpp"
#include "messages/time.hpp"

namespace kettle {

/// From the sensor.
struct Readings {
  /// Any terminal counts for the keyboard, and only the machine's own for the console.
  UnixSeconds keyboard_used_at = 0;
  UnixSeconds console_used_at = 0;
  double load = 0;
  /// The part of `load` that is not Kettle's.
  double foreign_load = 0;
};

/// A machine's present or next opening hours. An end is absent if it is past, or not in sight.
struct Opening {
  std::optional<UnixSeconds> begins;
  std::optional<UnixSeconds> ends;
  bool operator==(const Opening&) const = default;
};

struct Conditions {
  Readings readings;
  Opening opening;
  std::int64_t claimed_cpus = 0;
  std::int64_t free_cpus = 0;
};

/// With the last two, the slot's state is Preempting, and otherwise Claimed.
enum class Activity : std::uint8_t { idle, busy, suspended, retiring, vacating, killing };

constexpr bool is_preempting(Activity activity) { return activity >= Activity::vacating; }

/// What a claimed slot is doing.
struct Occupation {
  Activity activity = Activity::idle;
  UnixSeconds entered_activity = 0;
  UnixSeconds entered_state = 0;
  std::optional<JobId> job;
  UnixSeconds job_start = 0;
  /// Of this job, before the present activity.
  std::int64_t suspended_seconds = 0;
};

enum class PolicyRule : std::uint8_t { start, suspend, resume, preempt, kill, rank, retirement };

}  // namespace kettle
