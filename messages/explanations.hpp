// What users ask a scheduler about what holds their jobs back. It is the negotiator that knows about machines
// and other users: see `negotiator_requests.hpp`.
#pragma once

#include <optional>
#include <vector>

#include "messages/binding_limit.hpp"
#include "messages/ids.hpp"

namespace kettle {

/// Of the jobs or classes in one request.
inline constexpr std::size_t most_explained_at_once = 256;

struct JobExplained {
  JobId job;
  /// Set if it waits to be matched.
  std::optional<ClassId> job_class;
  /// Whether jobs of its class that come before it are waiting too.
  bool waits_behind_others = false;
  /// What holds it back on the submit host.
  std::vector<BindingLimit> limits;
  KETTLE_FIELDS(job, job_class, waits_behind_others, limits)
};

struct JobsExplained {
  NodeName scheduler;
  /// In the order asked. A job that is neither queued nor still to be materialised is left out.
  std::vector<JobExplained> jobs;
  KETTLE_MESSAGE(JobsExplained, scheduler, jobs)
};

struct ExplainJobs {
  using Reply = JobsExplained;
  std::vector<JobId> jobs;
  KETTLE_MESSAGE(ExplainJobs, jobs)
};

struct LimitsFound {
  /// Those that hold back most come first.
  std::vector<CountedLimit> limits;
  KETTLE_MESSAGE(LimitsFound, limits)
};

/// Asks what holds back any of the submit host's jobs before they can be matched.
struct ExplainQueue {
  using Reply = LimitsFound;
  KETTLE_MESSAGE(ExplainQueue, )
};

/// Asks what holds back one job's transfer, or anyone's.
struct ExplainTransfers {
  using Reply = LimitsFound;
  std::optional<JobId> job;
  KETTLE_MESSAGE(ExplainTransfers, job)
};

}  // namespace kettle
