#include "runtime/event_log/event_spread.hpp"

#include <algorithm>

#include "config/submit/job_log.hpp"
#include "config/submit/limits.hpp"
#include "config/submit/work.hpp"
#include "runtime/event_log/event_text.hpp"
#include "runtime/log.hpp"

namespace kettle {
namespace {

/// Finding and opening a log for just one job.
constexpr std::int64_t work_per_own_log = 32;

}  // namespace

bool EventSpread::advance(std::int64_t& work, const Visit& visit) {
  const submit::Cluster& cluster = *item_.cluster;
  const JobRange jobs = item_.event.jobs;
  std::optional<EventText> text;
  while (next_ <= jobs.last && next_ < cluster.job_count()) {
    if (work <= 0) return false;
    const submit::Segment& segment = cluster.segment_of(next_);
    const bool varies = submit::log_may_vary(segment);
    work -= varies ? work_per_own_log : 1;
    const auto path = varies ? own_log() : submit::log_of(cluster, next_);
    if (!path) return true;
    const Proc end = varies ? next_ + 1 : std::min(jobs.last, segment.jobs.last) + 1;
    if (path->empty()) {
      next_ = end;
      continue;
    }
    if (!text) text = EventText::of(item_.event);
    if (!text) return true;
    do {
      visit(*path, text->for_job({jobs.cluster, next_}));
    } while (++next_ < end && --work > 0);
  }
  return true;
}

/// The scheduler admits a cluster by what its first jobs take. This stops one whose later jobs take far more,
/// since its owner's submissions wait for its events to be written.
std::optional<std::string> EventSpread::own_log() {
  constexpr std::uint64_t margin = 4;
  const submit::Cluster& cluster = *item_.cluster;
  if (spent_finding_ > margin * submit::limits::work_for_logs(cluster.job_count())) {
    log::warning("finding the logs of cluster {} takes too much work, so events are left out of them",
                 cluster.facts().id.value);
    return std::nullopt;
  }
  const submit::WorkMeter meter;
  std::string path = submit::log_of(cluster, next_);
  spent_finding_ += meter.spent();
  return path;
}

}  // namespace kettle
