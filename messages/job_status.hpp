#pragma once

#include <cstdint>
#include <string>
#include <variant>

#include "messages/fields.hpp"

namespace kettle {

/// HTCondor's values of `JobStatus`.
enum class JobStatus : std::uint8_t {
  idle = 1,
  running = 2,
  removed = 3,
  completed = 4,
  held = 5,
  suspended = 7
};

/// HTCondor's values of `HoldReasonCode`.
enum class HoldCode : std::int32_t {
  unspecified = 0,
  user_request = 1,
  job_policy = 3,
  cannot_execute = 6,
  cannot_open_output = 7,
  cannot_open_input = 8,
  output_transfer = 12,
  input_transfer = 13,
  bad_initial_folder = 14,
  submitted_on_hold = 15,
  out_of_resources = 34,
  job_duration = 46,
  execute_duration = 47,
  /// Kettle's own: one machine after another went down under it.
  machines_lost = 1001,
};

struct Hold {
  HoldCode code = HoldCode::unspecified;
  std::int32_t subcode = 0;
  std::string reason;
  KETTLE_FIELDS(code, subcode, reason)
};

/// Why an attempt is being stopped, which decides its signal, its grace and whether its work is saved.
enum class StopCause : std::uint8_t { remove = 0, hold = 1, vacate = 2, kill = 3 };

struct ExitedWith {
  std::int32_t code = 0;
  KETTLE_MESSAGE(ExitedWith, code)
};

struct KilledBy {
  std::int32_t signal = 0;
  KETTLE_MESSAGE(KilledBy, signal)
};

/// How a job's first process ended.
using ExitStatus = std::variant<ExitedWith, KilledBy>;

/// What one run of a job consumed, over its whole process tree.
struct Usage {
  double wall_seconds = 0;
  double user_seconds = 0;
  double system_seconds = 0;
  std::uint64_t peak_memory_kib = 0;
  KETTLE_FIELDS(wall_seconds, user_seconds, system_seconds, peak_memory_kib)
};

}  // namespace kettle
