#pragma once

#include "actors/scheduler/dispatcher.hpp"

namespace kettle::scheduling {

/// Only a job's owner, or an administrator, may change it or read its output.
bool may_act_on(const Principal& user, const submit::Cluster& cluster);

/// Carries out what users ask to be done to their jobs.
class Actions {
 public:
  Actions(const JobQueue& queue, Lifecycle& lifecycle, Dispatcher& dispatcher)
      : queue_(queue), lifecycle_(lifecycle), dispatcher_(dispatcher) {}

  Result<ActionPage> act(Context& context, const ActOnJobs& request);

 private:
  // Each returns whether the jobs were in a state that it applies to.
  Result<bool> apply(Context& context, const QueuedJobs& jobs, const RemoveJobs& remove);
  Result<bool> apply(Context& context, const QueuedJobs& jobs, const HoldJobs& hold);
  Result<bool> apply(Context& context, const QueuedJobs& jobs, const ReleaseJobs& release);
  Result<bool> apply(Context& context, const QueuedJobs& jobs, const EditJobs& edit);
  Result<bool> apply(Context& context, const QueuedJobs& jobs, const AddToPriority& change);

  const JobQueue& queue_;
  Lifecycle& lifecycle_;
  Dispatcher& dispatcher_;
};

}  // namespace kettle::scheduling
