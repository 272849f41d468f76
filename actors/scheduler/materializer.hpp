#pragma once

#include <map>
#include <set>

#include "actors/scheduler/job_queue.hpp"
#include "actors/scheduler/journal.hpp"

namespace kettle::scheduling {

/// Lets a cluster's jobs into the queue: all at once, or as `max_materialize` and `max_idle` allow.
class Materializer {
 public:
  /// The last jobs of a cluster, which have yet to be let in.
  struct Backlog {
    /// They may span `queue` statements. Their changes are the edits made to the whole cluster.
    QueuedJobs jobs;
    /// Those of the first.
    std::uint32_t max_materialize = 0;
    std::uint32_t max_idle = 0;
    bool paused = false;
  };

  enum class Limit : std::uint8_t { max_materialize, max_idle, paused };
  struct Room {
    std::uint32_t jobs = 0;
    Limit binding = Limit::max_materialize;
  };

  Materializer(JobQueue& queue, Journal& journal) : queue_(queue), journal_(journal) {}

  void submit(const SharedCluster& cluster, UnixSeconds now);
  void recover(const SharedCluster& cluster, JobRange jobs, StoredJobs state);

  /// Some of the cluster's jobs have changed, which may have made room.
  void touch(ClusterId cluster) {
    if (backlogs_.contains(cluster)) touched_.insert(cluster);
  }
  [[nodiscard]] bool has_touched() const { return !touched_.empty(); }
  void top_up_touched(UnixSeconds now);
  void top_up(ClusterId cluster, UnixSeconds now);

  // These are for a cluster that has a backlog.
  void edit(ClusterId cluster, const classad::Ad& attributes);
  /// Returns whether that changed anything.
  bool pause(ClusterId cluster, bool paused);
  /// The jobs end as removed for those who read the stream of events, and are in no log and no history.
  void withdraw(ClusterId cluster, const std::string& reason, UnixSeconds now);

  [[nodiscard]] const std::map<ClusterId, Backlog>& backlogs() const { return backlogs_; }
  [[nodiscard]] std::uint32_t unmaterialized_in(ClusterId cluster) const;
  /// How many more may be let in now, and what keeps out the rest.
  [[nodiscard]] Room room_for(const Backlog& backlog) const;

 private:
  void admit(const SharedCluster& cluster, JobRange jobs, StoredJobs state, UnixSeconds now);

  JobQueue& queue_;
  Journal& journal_;
  std::map<ClusterId, Backlog> backlogs_;
  std::set<ClusterId> touched_;
};

/// Whether the attribute is one of the two limits.
bool limits_materialization(classad::Name name);

}  // namespace kettle::scheduling
