#include "actors/scheduler/job_queue.hpp"

#include <algorithm>

#include "actors/scheduler/ruling.hpp"
#include "config/submit/work.hpp"
#include "messages/classad/references.hpp"
#include "runtime/store/job_filter.hpp"

namespace kettle::scheduling {
namespace {

/// A few milliseconds of work.
constexpr int classified_at_once = 300;
constexpr std::uint64_t work_at_once = 1'000'000;

JobStatus status_of(const submit::Cluster& cluster, Proc proc, const classad::Ad& changes) {
  const classad::Ad& source =
      changes.find("JobStatus"_attr) != nullptr ? changes : *cluster.segment_of(proc).shared;
  return static_cast<JobStatus>(classad::integer_of("JobStatus"_attr, source).value_or(1));
}

/// The run that holds `proc`, or else the next one.
template <class Runs>
auto run_at_or_after(Runs& runs, Proc proc) {
  auto position = runs.upper_bound(proc);
  return position != runs.begin() && std::prev(position)->second.last >= proc ? std::prev(position)
                                                                              : position;
}

}  // namespace

classad::Ad QueuedJobs::ad() const { return job_ad(*cluster, range.first, state->changes); }

bool QueuedJobs::differ_in(std::span<const classad::Name> names, const classad::Ad& ad) const {
  if (range.size() == 1) return false;
  const classad::References read = classad::references(names, ad, classad::UnknownNames::left_out);
  return read.any || std::ranges::any_of(cluster->segment_of(range.first).varying, [&](classad::Name name) {
           return state->changes.find(name) == nullptr && (std::ranges::binary_search(read.own, name) ||
                                                           std::ranges::binary_search(read.target, name));
         });
}

bool QueuedJobs::may_be_true(classad::Name name) const {
  const classad::Expr* expr = state->changes.find(name);
  if (expr == nullptr) {
    const submit::Segment& segment = cluster->segment_of(range.first);
    if (std::ranges::binary_search(segment.varying, name)) return true;
    expr = segment.shared->find(name);
  }
  return expr != nullptr && (expr->literal() == nullptr || expr->literal()->is_true());
}

void JobQueue::Run::count(Counts& counts, std::int64_t jobs) const {
  counts.queued += jobs;
  if (!has_ended(status) || state->attempt_on) counts.unfinished += jobs;
  if (status == JobStatus::idle || status == JobStatus::held) counts.idle_or_held += jobs;
}

void JobQueue::put(const SharedCluster& cluster, JobRange range, StoredJobs state) {
  QueuedCluster& queued = clusters_.try_emplace(range.cluster, QueuedCluster{cluster}).first->second;
  cut_out(queued, range);
  const JobStatus status = status_of(*cluster, range.first, state.changes);
  QueuedJobs jobs{cluster, range, status, std::make_shared<const StoredJobs>(std::move(state))};
  if (has_policy(jobs)) changed_.push_back({range, jobs.state});
  insert(queued, range.first, {range.last, status, std::move(jobs.state)});
}

void JobQueue::erase(JobRange range) {
  QueuedCluster& queued = clusters_.at(range.cluster);
  cut_out(queued, range);
  if (queued.runs.empty()) clusters_.erase(range.cluster);
}

std::optional<QueuedJobs> JobQueue::at_or_after(JobId from, std::size_t most_runs) const {
  for (auto entry = clusters_.lower_bound(from.cluster); entry != clusters_.end(); ++entry) {
    const auto& [id, queued] = *entry;
    const Proc proc = id == from.cluster ? from.proc : 0;
    const auto position = run_at_or_after(queued.runs, proc);
    if (position == queued.runs.end()) continue;
    const auto& [first, run] = *position;
    Proc last = run.last;
    for (auto next = std::next(position); --most_runs > 0 && next != queued.runs.end(); ++next) {
      if (next->first != last + 1 || next->second.state != run.state) break;
      last = next->second.last;
    }
    return QueuedJobs{queued.cluster, {id, std::max(first, proc), last}, run.status, run.state};
  }
  return std::nullopt;
}

std::optional<QueuedJobs> JobQueue::find(JobId job) const {
  auto jobs = at_or_after(job);
  if (!jobs || jobs->range.front() != job) return std::nullopt;
  jobs->range.last = job.proc;
  return jobs;
}

JobQueue::Counts JobQueue::counts_in(ClusterId cluster) const {
  const auto found = clusters_.find(cluster);
  return found != clusters_.end() ? found->second.counts : Counts{};
}

std::optional<ClassId> JobQueue::class_of(JobId job) const {
  const Run& run = run_at_or_after(clusters_.at(job.cluster).runs, job.proc)->second;
  return run.placing ? std::optional(run.placing->job_class) : std::nullopt;
}

std::uint64_t JobQueue::waiting() const {
  std::uint64_t jobs = 0;
  for (const auto& [id, queued] : clusters_) {
    for (const auto& [first, run] : queued.runs) jobs += run.waits() ? run.last - first + 1 : 0;
  }
  return jobs;
}

void JobQueue::reclassify(std::optional<std::vector<classad::Name>> names) {
  classes_.reset(std::move(names));
  for (auto& [id, queued] : clusters_) {
    for (auto& [first, run] : queued.runs) {
      if (std::exchange(run.placing, std::nullopt)) unclassified_.insert({id, first});
    }
  }
}

std::optional<std::pair<QueuedJobs, Error>> JobQueue::classify_some(const Charging& charging) {
  const submit::WorkMeter meter;
  for (int count = 0; count < classified_at_once && meter.spent() < work_at_once && !unclassified_.empty();
       ++count) {
    QueuedJobs jobs = at_or_after(*unclassified_.begin()).value();
    const classad::Ad ad = jobs.ad();
    const auto& read = classes_.read_by_matching();
    if (!read || jobs.differ_in(*read, ad) || jobs.differ_in(std::array{"JobPrio"_attr}, ad)) {
      jobs.range.last = jobs.range.first;
    }
    const auto found = classes_.classify(ad, jobs.cluster->facts().owner, charging);
    if (!found) return std::pair{std::move(jobs), found.error()};
    place(clusters_.at(jobs.range.cluster), jobs.range, *found);
  }
  return std::nullopt;
}

/// Jobs that were classified one by one are joined again where they turn out alike.
void JobQueue::place(QueuedCluster& queued, JobRange range, const Placing& placing) {
  Run placed = queued.runs.at(range.first);
  placed.last = range.last;
  placed.placing = placing;
  cut_out(queued, range);
  if (const auto after = queued.runs.lower_bound(range.first); after != queued.runs.begin()) {
    const auto before = std::prev(after);
    const Run& run = before->second;
    if (run.last + 1 == range.first && run.state == placed.state && run.placing == placing) {
      range.first = before->first;
      extract(queued, before);
    }
  }
  insert(queued, range.first, std::move(placed));
}

void JobQueue::cut_out(QueuedCluster& queued, JobRange range) {
  for (;;) {
    const auto position = run_at_or_after(queued.runs, range.first);
    if (position == queued.runs.end() || position->first > range.last) return;
    const Proc first = position->first;
    const Run run = extract(queued, position);
    if (first < range.first) insert(queued, first, {range.first - 1, run.status, run.state, run.placing});
    if (run.last > range.last) insert(queued, range.last + 1, run);
  }
}

void JobQueue::insert(QueuedCluster& queued, Proc first, Run run) {
  const JobRange range{queued.cluster->facts().id, first, run.last};
  run.count(queued.counts, range.size());
  if (run.placing) {
    classes_.add(*run.placing, range);
  } else if (run.waits()) {
    unclassified_.insert(range.front());
  }
  queued.runs.emplace(first, std::move(run));
}

JobQueue::Run JobQueue::extract(QueuedCluster& queued, Runs::iterator position) {
  const JobRange range{queued.cluster->facts().id, position->first, position->second.last};
  Run run = std::move(queued.runs.extract(position).mapped());
  run.count(queued.counts, -std::int64_t{range.size()});
  if (run.placing) {
    classes_.remove(*run.placing, range);
  } else {
    unclassified_.erase(range.front());
  }
  return run;
}

}  // namespace kettle::scheduling
