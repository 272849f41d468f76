#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "actors/scheduler/job_classes.hpp"
#include "messages/job_status.hpp"
#include "runtime/store/protocol.hpp"

namespace kettle::scheduling {

constexpr bool is_started(JobStatus status) {
  return status == JobStatus::running || status == JobStatus::suspended;
}
constexpr bool has_ended(JobStatus status) {
  return status == JobStatus::completed || status == JobStatus::removed;
}

/// Consecutive jobs that are in one state, as they were when they were looked up.
struct QueuedJobs {
  SharedCluster cluster;
  JobRange range;
  JobStatus status = JobStatus::idle;
  std::shared_ptr<const StoredJobs> state;

  /// The first job's.
  [[nodiscard]] classad::Ad ad() const;
  /// Whether these attributes, or any that they read, may differ between the jobs. `ad` is the first job's.
  [[nodiscard]] bool differ_in(std::span<const classad::Name> names, const classad::Ad& ad) const;
  /// False if the attribute is absent or a false constant. It evaluates nothing.
  [[nodiscard]] bool may_be_true(classad::Name name) const;
};

/// Jobs with a policy, and the state that they were put in.
struct ChangedJobs {
  JobRange range;
  std::weak_ptr<const StoredJobs> state;
};

/// The queue in memory. Jobs are held as ranges, which split only where something is done to part of one,
/// so a job that nothing has happened to costs nothing but its item.
class JobQueue {
 public:
  struct Counts {
    std::uint32_t queued = 0;
    /// Those whose end event is still to come.
    std::uint32_t unfinished = 0;
    std::uint32_t idle_or_held = 0;
  };

  /// Puts jobs in a state, whether or not they were queued. They must all be of one `queue` statement,
  /// and have one status.
  void put(const SharedCluster& cluster, JobRange range, StoredJobs state);
  void erase(JobRange range);

  /// The first queued job at or after `from`, with those that follow it in the same state. Jobs that differ
  /// only in their class are in runs of their own, of which up to `most_runs` are joined.
  [[nodiscard]] std::optional<QueuedJobs> at_or_after(JobId from, std::size_t most_runs = 1) const;
  [[nodiscard]] std::optional<QueuedJobs> find(JobId job) const;
  [[nodiscard]] Counts counts_in(ClusterId cluster) const;

  [[nodiscard]] bool has_changed() const { return !changed_.empty(); }
  std::vector<ChangedJobs> take_changed() { return std::exchange(changed_, {}); }

  JobClasses& classes() { return classes_; }
  [[nodiscard]] const JobClasses& classes() const { return classes_; }
  /// Of a queued job, if it waits and has been classified.
  [[nodiscard]] std::optional<ClassId> class_of(JobId job) const;
  /// How many jobs wait to be matched. It goes through the whole queue.
  [[nodiscard]] std::uint64_t waiting() const;
  /// Starts the classes afresh, for machines that read these attributes.
  void reclassify(std::optional<std::vector<classad::Name>> names);
  /// Sorts a bounded number of waiting jobs into their classes. It stops at one that cannot have a class,
  /// and returns that with the reason.
  std::optional<std::pair<QueuedJobs, Error>> classify_some(const Charging& charging);
  [[nodiscard]] bool has_unclassified() const { return !unclassified_.empty(); }

 private:
  struct Run {
    Proc last = 0;
    JobStatus status = JobStatus::idle;
    std::shared_ptr<const StoredJobs> state;
    /// Set while the jobs wait and have been classified.
    std::optional<Placing> placing;

    [[nodiscard]] bool waits() const { return status == JobStatus::idle && !state->attempt_on; }
    /// Adds so many jobs like these. A negative number takes them away.
    void count(Counts& counts, std::int64_t jobs) const;
  };
  /// By first proc.
  using Runs = std::map<Proc, Run>;

  struct QueuedCluster {
    SharedCluster cluster;
    Runs runs;
    Counts counts;
  };

  // Every run enters and leaves through these two, which keep the counts and the classes in step.
  void insert(QueuedCluster& queued, Proc first, Run run);
  Run extract(QueuedCluster& queued, Runs::iterator position);

  void cut_out(QueuedCluster& queued, JobRange range);
  void place(QueuedCluster& queued, JobRange range, const Placing& placing);

  std::map<ClusterId, QueuedCluster> clusters_;
  JobClasses classes_;
  /// The first job of each run that waits and has no class yet.
  std::set<JobId> unclassified_;
  std::vector<ChangedJobs> changed_;
};

}  // namespace kettle::scheduling
