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
  static bool apply(Context& /*context*/, const QueuedJobs& /*jobs*/, std::monostate /*unknown*/) {
    return false;
  }
  bool apply(Context& context, const QueuedJobs& jobs, const RemoveJobs& remove);
  bool apply(Context& context, const QueuedJobs& jobs, const HoldJobs& hold);
  bool apply(Context& context, const QueuedJobs& jobs, const ReleaseJobs& release);
  bool apply(Context& context, const QueuedJobs& jobs, const EditJobs& edit);
  bool apply(Context& context, const QueuedJobs& jobs, const AddToPriority& change);

  const JobQueue& queue_;
  Lifecycle& lifecycle_;
  Dispatcher& dispatcher_;
};

}  // namespace kettle::scheduling
