#include "runtime/event_log/log_writer.hpp"

#include <algorithm>

#include "messages/classad/evaluate.hpp"
#include "runtime/event_log/event_text.hpp"
#include "runtime/event_log/log_search.hpp"

namespace kettle {
namespace {

constexpr auto sync_delay = std::chrono::seconds(1);

bool log_may_vary(const submit::Segment& segment) {
  const classad::Expr* shared = segment.shared->find("UserLog"_attr);
  return std::binary_search(segment.varying.begin(), segment.varying.end(), "UserLog"_attr) ||
         (shared != nullptr && shared->literal() == nullptr);
}

/// Empty if there is none.
std::string log_of(const classad::Ad& job) { return classad::string_of("UserLog"_attr, job).value_or(""); }

/// Calls `visit(path, text)` for each of the event's jobs that has a log.
template <class Visit>
void for_each_text(const ClusterEvent& item, Visit visit) {
  const submit::Cluster& cluster = *item.cluster;
  const JobRange jobs = item.event.jobs;
  std::optional<EventText> text;

  for (Proc proc = jobs.first; proc <= jobs.last && proc < cluster.job_count();) {
    const submit::Segment& segment = cluster.segment_of(proc);
    const bool varies = log_may_vary(segment);
    const std::string path =
        varies ? cluster.make_job(proc).map(log_of).value_or("") : log_of(*segment.shared);
    const Proc end = varies ? proc + 1 : std::min(jobs.last, segment.jobs.last) + 1;
    if (!path.empty()) {
      if (!text) text = EventText::of(item.event);
      if (!text) return;
      for (; proc < end; ++proc) visit(path, text->for_job({jobs.cluster, proc}));
    }
    proc = end;
  }
}

}  // namespace

void LogWriter::handle(Context& context, const WriteEvents& request) {
  for (const ClusterEvent& item : request.events) {
    for_each_text(item, [&](const std::string& path, std::string_view text) {
      files_.append(item.cluster, path, text);
    });
  }
  accept_through(context, request.events.empty() ? accepted_ : request.events.back().event.number);
}

void LogWriter::handle(Context& context, const ReplayEvents& request) {
  LogSearch search;
  EventNumber through = request.logged_through;
  for (const ClusterEvent& item : request.events) {
    const Account& owner = item.cluster->facts().owner;
    for_each_text(item, [&](const std::string& path, std::string_view text) {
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
