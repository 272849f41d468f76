#include "runtime/event_log/log_writer.hpp"

#include <algorithm>
#include <map>

#include "config/submit/job_log.hpp"
#include "config/submit/limits.hpp"
#include "config/submit/work.hpp"
#include "runtime/event_log/event_text.hpp"
#include "runtime/event_log/log_search.hpp"
#include "runtime/log.hpp"

namespace kettle {
namespace {

constexpr auto sync_delay = std::chrono::seconds(1);

/// Finds the logs for the events of one request.
class LogFinder {
 public:
  /// Calls `visit(path, text)` for each of the event's jobs that has a log.
  template <class Visit>
  void for_each_text(const ClusterEvent& item, Visit visit) {
    const submit::Cluster& cluster = *item.cluster;
    const JobRange jobs = item.event.jobs;
    std::optional<EventText> text;

    for (Proc proc = jobs.first; proc <= jobs.last && proc < cluster.job_count();) {
      const submit::Segment& segment = cluster.segment_of(proc);
      const bool varies = submit::log_may_vary(segment);
      const auto path = varies ? own_log(cluster, proc) : submit::log_of(cluster, proc);
      if (!path) return;
      const Proc end = varies ? proc + 1 : std::min(jobs.last, segment.jobs.last) + 1;
      if (!path->empty()) {
        if (!text) text = EventText::of(item.event);
        if (!text) return;
        for (; proc < end; ++proc) visit(*path, text->for_job({jobs.cluster, proc}));
      }
      proc = end;
    }
  }

 private:
  /// The scheduler admits a cluster by what its first jobs take. This stops one whose later jobs take far
  /// more, since every submission waits for its events to be written.
  std::optional<std::string> own_log(const submit::Cluster& cluster, Proc proc) {
    constexpr std::uint64_t margin = 4;
    const std::uint64_t most = margin * submit::limits::work_for_logs(cluster.job_count());
    std::uint64_t& spent = spent_[cluster.facts().id];
    if (spent > most) return std::nullopt;
    const submit::WorkMeter meter;
    std::string path = submit::log_of(cluster, proc);
    spent += meter.spent();
    if (spent > most) {
      log::warning("finding the logs of cluster {} takes too much work, so events are left out of them",
                   cluster.facts().id.value);
    }
    return path;
  }

  std::map<ClusterId, std::uint64_t> spent_;
};

}  // namespace

void LogWriter::handle(Context& context, const WriteEvents& request) {
  LogFinder finder;
  for (const ClusterEvent& item : request.events) {
    finder.for_each_text(item, [&](const std::string& path, std::string_view text) {
      files_.append(item.cluster, path, text);
    });
  }
  accept_through(context, request.events.empty() ? accepted_ : request.events.back().event.number);
}

void LogWriter::handle(Context& context, const ReplayEvents& request) {
  LogFinder finder;
  LogSearch search;
  EventNumber through = request.logged_through;
  for (const ClusterEvent& item : request.events) {
    const Account& owner = item.cluster->facts().owner;
    finder.for_each_text(item, [&](const std::string& path, std::string_view text) {
      if (item.event.number <= request.logged_through) return search.pass(owner, path, text);
      files_.append(item.cluster, path, search.missing_part(owner, path, text));
    });
    through = std::max(through, item.event.number);
  }
  accept_through(context, through);
}

void LogWriter::accept_through(Context& context, EventNumber number) {
  scheduler_ = context.origin();
  accepted_ = std::max(accepted_, number);
  reply_owed_ = true;
  context.wake_soon();
}

void LogWriter::wake(Context& context) {
  if (std::exchange(reply_owed_, false)) {
    files_.flush();
    context.reply_to(scheduler_, EventsWritten{accepted_});
    if (!sync_at_) sync_at_ = context.now().steady + sync_delay;
  }
  if (!sync_at_) return;
  if (context.now().steady < *sync_at_) return context.wake_at(*sync_at_);
  files_.sync();
  sync_at_.reset();
  context.reply_to(scheduler_, EventsSynced{accepted_});
}

}  // namespace kettle
