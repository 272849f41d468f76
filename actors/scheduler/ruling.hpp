#pragma once

// What a job's periodic expressions and `leave_in_queue` say.

#include "actors/scheduler/job_queue.hpp"

namespace kettle::scheduling {

struct Ruling {
  enum class Action : std::uint8_t {
    none,
    /// A release or a vacate that has come round too soon after the last.
    wait,
    vacate,
    hold,
    release,
    remove,
    /// The job has ended, and is no longer to be kept in the queue.
    dismiss,
  };

  Action action = Action::none;
  std::string reason;
  std::int32_t subcode = 0;
  bool operator==(const Ruling&) const = default;
};

/// False for jobs on which no ruling can be other than `none`. It evaluates nothing.
bool has_policy(const QueuedJobs& jobs);

/// The first job's ad, in which `RemoteWallClockTime` includes the run that is under way.
classad::Ad ad_for_policy(const QueuedJobs& jobs);
/// On the first of the jobs, whose ad this is.
Ruling rule_on(const QueuedJobs& jobs, const classad::Ad& ad, UnixSeconds now, classad::Trace& trace);
/// Whether the ruling on the first job is that on them all.
bool holds_for_all(const Ruling& ruling, const QueuedJobs& jobs, const classad::Ad& ad);

}  // namespace kettle::scheduling
