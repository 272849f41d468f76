#pragma once

// The queue's default view, with a row for each batch, and its lines of totals.

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cli/why/short_reasons.hpp"
#include "messages/scheduler_requests.hpp"

namespace kettle::cli {

struct QueueCounts {
  std::uint64_t completed = 0;
  std::uint64_t removed = 0;
  std::uint64_t idle = 0;
  std::uint64_t running = 0;
  std::uint64_t held = 0;
  std::uint64_t suspended = 0;
  /// Not in the queue yet, and so not in the total.
  std::uint64_t unmaterialized = 0;
  ClusterId last_cluster;

  /// In order of id. A cluster may come in several parts.
  void add(const ClusterSummary& cluster);
  [[nodiscard]] std::uint64_t total() const {
    return completed + removed + idle + running + held + suspended;
  }
};

/// "Total for `whom`: 6 jobs; 0 completed, ..."
std::string totals_line(std::string_view whom, const QueueCounts& counts);
/// The same figures as a JSON object, on one line.
std::string totals_json(const QueueCounts& counts);

/// One job, as the scheduler would summarise it.
ClusterSummary summary_of(const classad::Ad& job);
void want_summary(Projection& attributes);

/// A batch is one cluster, or all of an owner's clusters that have the same batch name.
class Batches {
 public:
  /// In order of id. A cluster may come in several parts.
  void add(const ClusterSummary& cluster);
  /// Of the first few batches with jobs that wait, a cluster that has some.
  [[nodiscard]] const std::vector<ClusterSummary>& waiting() const { return waiting_; }
  /// If there are any `reasons`, which are for jobs of those clusters, they get a last column.
  [[nodiscard]] std::string table(const ShortReasons& reasons = {}) const;

 private:
  struct Batch {
    std::string owner;
    std::string name;
    UnixSeconds submitted_at = 0;
    JobId first;
    JobId last;
    QueueCounts counts;
    std::uint64_t submitted = 0;
    std::uint64_t left_queue = 0;
    /// Its place in `waiting_`.
    std::optional<std::size_t> waiting;
  };

  std::vector<Batch> batches_;
  std::vector<ClusterSummary> waiting_;
  /// By owner and name.
  std::map<std::pair<std::string, std::string>, std::size_t> positions_;
};

}  // namespace kettle::cli
