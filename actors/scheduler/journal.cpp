#include "actors/scheduler/journal.hpp"

namespace kettle::scheduling {

void Journal::emit(const SharedCluster& cluster, JobRange jobs, EventDetail detail, UnixSeconds time) {
  last_event_ = last_event_.next();
  JobEvent event{last_event_, time, jobs, std::move(detail)};
  record(AddEvent{event});
  open_.events.push_back({std::move(event), cluster});
}

void Journal::emit_to_readers(const SharedCluster& cluster, JobRange jobs, EventDetail detail,
                              UnixSeconds time) {
  last_event_ = last_event_.next();
  record(AddEvent{{last_event_, time, jobs, std::move(detail)}, false});
  // The log writer still has to count it.
  open_.events.push_back({{last_event_, time, jobs, {}}, cluster});
}

void Journal::after_logging(Action action) {
  after_commit([this, through = last_event_, action = std::move(action)](Context&) {
    awaiting_log_.emplace_back(through, action);
  });
}

void Journal::replay(Context& context, ReplayEvents unlogged) {
  if (unlogged.events.empty()) return;
  logged_ = marked_ = unlogged.logged_through;
  context.send(Proxy<LogWriterProtocol>{}, std::move(unlogged));
}

void Journal::flush(Context& context) {
  while (!under_way_ && (!open_.changes.empty() || !open_.actions.empty())) {
    Batch batch = std::exchange(open_, {});
    if (batch.changes.empty()) {
      for (const Action& action : batch.actions) action(context);
    } else {
      context.send(Proxy<StoreProtocol>{}, Commit{std::exchange(batch.changes, {})});
      under_way_ = std::move(batch);
    }
  }
  while (!awaiting_log_.empty() && awaiting_log_.front().first <= logged_) {
    Action action = std::move(awaiting_log_.front().second);
    awaiting_log_.pop_front();
    action(context);
  }
}

void Journal::handle(Context& context, Committed /*committed*/) {
  Batch batch = std::exchange(under_way_, std::nullopt).value();
  if (!batch.events.empty()) {
    committed_ = batch.events.back().event.number;
    context.send(Proxy<LogWriterProtocol>{}, WriteEvents{std::move(batch.events)});
  }
  for (const Action& action : batch.actions) action(context);
}

void Journal::mark_logged(EventNumber through) {
  if (through <= marked_) return;
  marked_ = through;
  record(MarkLogged{through});
}

}  // namespace kettle::scheduling
