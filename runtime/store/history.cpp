#include "runtime/store/history.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "runtime/store/records.hpp"

namespace kettle {
namespace {

using RecordNumber = std::int64_t;
constexpr RecordNumber max_record = std::numeric_limits<RecordNumber>::max() - 1;
constexpr Proc max_proc = std::numeric_limits<Proc>::max();
/// What loading and compiling a small cluster costs.
constexpr std::size_t visits_per_cluster = 50;

/// The records that can hold selected jobs, in the order asked for. Ids are looked up in the indexes.
class Candidates {
 public:
  Candidates(Database& database, const JobFilter& filter, bool oldest_first, RecordNumber from)
      : database_(database), oldest_first_(oldest_first), scanning_(!filter.clusters()), from_(from) {
    if (scanning_) return;
    for (const JobRange& named : filter.named_jobs()) {
      named.last == max_proc&& named.first == 0 ? add_next_of(named.cluster) : add_all_of(named);
    }
  }

  std::optional<RecordNumber> next() {
    if (scanning_) {
      Rows row = database_.query(oldest_first_ ? "SELECT min(record) FROM history WHERE record >= ?"
                                               : "SELECT max(record) FROM history WHERE record <= ?",
                                 from_);
      return row.next() && row.integer(0) != 0 ? std::optional(pass(row.integer(0))) : std::nullopt;
    }
    if (found_.empty()) return std::nullopt;
    const auto [record, whole_cluster] =
        found_.extract(oldest_first_ ? found_.begin() : std::prev(found_.end())).value();
    pass(record);
    if (whole_cluster) add_next_of(*whole_cluster);
    return record;
  }

 private:
  RecordNumber pass(RecordNumber record) {
    from_ = oldest_first_ ? record + 1 : record - 1;
    return record;
  }

  void add_next_of(ClusterId cluster) {
    Rows row =
        database_.query(oldest_first_ ? "SELECT record FROM history INDEXED BY history_by_cluster "
                                        "WHERE cluster = ? AND record >= ? ORDER BY record LIMIT 1"
                                      : "SELECT record FROM history INDEXED BY history_by_cluster "
                                        "WHERE cluster = ? AND record <= ? ORDER BY record DESC LIMIT 1",
                        cluster.value, from_);
    if (row.next()) found_.emplace(row.integer(0), cluster);
  }

  /// A job is in the history once, so a cluster's records do not overlap.
  void add_all_of(JobRange jobs) {
    Rows rows = database_.query(
        "SELECT record, first_proc FROM history INDEXED BY history_by_job "
        "WHERE cluster = ? AND last_proc >= ? ORDER BY last_proc",
        jobs.cluster.value, jobs.first);
    while (rows.next() && column<Proc>(rows, 1) <= jobs.last) {
      const RecordNumber record = rows.integer(0);
      if (oldest_first_ ? record >= from_ : record <= from_) found_.emplace(record, std::nullopt);
    }
  }

  Database& database_;
  bool oldest_first_;
  bool scanning_;
  RecordNumber from_;
  /// Each with its cluster, if all of that is wanted.
  std::set<std::pair<RecordNumber, std::optional<ClusterId>>> found_;
};

class PageReader {
 public:
  PageReader(Database& database, ClusterCache& clusters, const JobFilter& filter, const QueryHistory& query)
      : database_(database), clusters_(clusters), filter_(filter), query_(query) {}

  HistoryPage read() && {
    const HistoryCursor from = query_.from.value_or(start_of(query_.oldest_first ? 0 : max_record));
    const auto first_record = static_cast<RecordNumber>(std::min<std::uint64_t>(from.record, max_record));
    Candidates candidates(database_, filter_, query_.oldest_first, first_record);
    while (!page_.next) {
      const auto record = candidates.next();
      if (!record) break;
      const HistoryCursor at = *record == first_record ? from : start_of(*record);
      if (full()) {
        page_.next = at;
      } else {
        read_record(at);
      }
    }
    return std::move(page_);
  }

 private:
  [[nodiscard]] HistoryCursor start_of(RecordNumber record) const {
    return {static_cast<std::uint64_t>(record), query_.oldest_first ? 0 : max_proc};
  }

  [[nodiscard]] bool full() const {
    return budget_.spent() || (query_.limit && page_.jobs.size() >= *query_.limit);
  }

  SharedCluster cluster_of(ClusterId id) {
    if (SharedCluster kept = clusters_.find(id)) return kept;
    SharedCluster cluster = load_cluster(database_, id);
    budget_.charge_visit(visits_per_cluster);
    clusters_.add(cluster);
    return cluster;
  }

  void read_record(HistoryCursor from) {
    budget_.charge_visit();
    Rows row = database_.query(
        "SELECT cluster, first_proc, last_proc, owner, changes "
        "FROM history JOIN clusters ON id = cluster WHERE record = ?",
        from.record);
    if (!row.next()) return;
    JobRange rest = range_at(row, 0);
    if (query_.oldest_first) {
      rest.first = std::max(rest.first, from.proc);
    } else {
      rest.last = std::min(rest.last, from.proc);
    }
    if (rest.first > rest.last) return;
    std::vector<JobRange> parts = filter_.named_parts(row.bytes(3), rest);
    if (parts.empty()) return;
    if (!query_.oldest_first) std::reverse(parts.begin(), parts.end());

    const SharedCluster cluster = cluster_of(rest.cluster);
    if (rest.last >= cluster->job_count()) throw DatabaseFailure("a record of the history is damaged");
    const auto changes = from_blob<classad::Ad>(row.bytes(4));
    if (rest.size() > 1 && filter_.verdict_on_all(*cluster, rest, changes, budget_) == false) return;
    read_jobs(from.record, *cluster, parts, changes);
  }

  /// It reads at least one job, so that every page gets further than the last.
  void read_jobs(std::uint64_t record, const submit::Cluster& cluster, const std::vector<JobRange>& parts,
                 const classad::Ad& changes) {
    bool started = false;
    for (const JobRange& part : parts) {
      for (std::uint32_t step = 0; step < part.size(); ++step) {
        const Proc proc = query_.oldest_first ? part.first + step : part.last - step;
        if (std::exchange(started, true) && full()) {
          page_.next = HistoryCursor{record, proc};
          return;
        }
        if (auto job = filter_.select(cluster, proc, changes, budget_)) {
          budget_.charge_reply(page_.jobs.emplace_back(filter_.project(std::move(*job))));
        }
      }
    }
  }

  Database& database_;
  ClusterCache& clusters_;
  const JobFilter& filter_;
  const QueryHistory& query_;
  PageBudget budget_;
  HistoryPage page_;
};

}  // namespace

HistoryPage read_history(Database& database, ClusterCache& clusters, const JobFilter& filter,
                         const QueryHistory& query) {
  if (query.limit == 0U) return {};
  return PageReader(database, clusters, filter, query).read();
}

}  // namespace kettle
