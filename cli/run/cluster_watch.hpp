#pragma once

#include "cli/query/batches.hpp"
#include "cli/run/node_in_use.hpp"
#include "cli/run/summary.hpp"
#include "cli/why/answer.hpp"

namespace kettle::cli {

/// A held job that its own policy will release or remove.
struct AwaitedHold {
  JobId job;
  std::string reason;
  std::string policy;
};

/// What their own policies will do about held jobs.
struct HoldOutlook {
  /// The first of its kind. The jobs after it have not been looked at.
  std::optional<AwaitedHold> awaited;
  std::uint32_t final_holds = 0;
};

/// Keeps a tally of one cluster up to date, and asks the node about its jobs.
class ClusterWatch {
 public:
  ClusterWatch(NodeInUse& node, const Submitted& submitted, SuccessCode success_code);

  [[nodiscard]] const JobCounts& counts() const { return tally_.counts(); }

  /// Takes in the next events, waiting up to `wait_ms` for one. False if there were none.
  Result<bool> read_events(std::uint32_t wait_ms);
  /// Counts the jobs in the queue, and takes in those that entered it on hold, which no event reports.
  Result<QueueCounts> read_queue();

  Result<HoldOutlook> hold_outlook();
  Result<StuckJobs> held_jobs();
  Result<std::vector<Candidate>> machines();
  /// The idle jobs that can never fit any of the machines, up to the first that can.
  Result<StuckJobs> misfits(std::span<const Candidate> machines);
  /// Why the first job that waits does, if that can be found out.
  std::optional<Answer> why_waiting();
  std::vector<FailedJob> failed_jobs();
  Result<> remove_all(std::string reason);

 private:
  [[nodiscard]] JobSelection jobs_with(std::optional<JobStatus> status) const;
  Result<QueueCounts> count_queue();
  Result<> recount();
  Result<classad::Ad> find_ended(Proc proc, const Projection& attributes);

  NodeInUse& node_;
  ClusterId cluster_;
  EventNumber read_through_;
  Tally tally_;
};

}  // namespace kettle::cli
