#include "runtime/event_log/log_writer.hpp"

#include <algorithm>
#include <limits>

#include "runtime/event_log/log_search.hpp"

namespace kettle {
namespace {

constexpr auto sync_delay = std::chrono::seconds(1);
/// The store keeps the events that wait for room, and all after them, but no more than this.
constexpr std::uint64_t most_events_held_back = 100'000;

/// What is written for one owner before the next has a turn: a few milliseconds' worth.
constexpr std::int64_t work_per_turn = 8192;

}  // namespace

void LogWriter::handle(Context& context, WriteEvents request) {
  const EventNumber last = request.events.empty() ? accepted_ : request.events.back().event.number;
  for (ClusterEvent& item : request.events)
    lanes_[item.cluster->facts().owner.uid].emplace_back(std::move(item));
  accept_through(context, last);
}

void LogWriter::handle(Context& context, const ReplayEvents& request) {
  LogSearch search;
  EventNumber through = request.logged_through;
  for (const ClusterEvent& item : request.events) {
    const Account& owner = item.cluster->facts().owner;
    std::int64_t work = std::numeric_limits<std::int64_t>::max();
    EventSpread(item).advance(work, [&](const std::string& path, std::string_view text) {
      if (item.event.number <= request.logged_through) return search.pass(owner, path, text);
      files_.append(item, path, search.missing_part(owner, path, text));
    });
    through = std::max(through, item.event.number);
  }
  accept_through(context, through);
}

void LogWriter::take_turns() {
  for (auto& [owner, lane] : lanes_) {
    for (std::int64_t work = work_per_turn; work > 0 && !lane.empty();) {
      EventSpread& next = lane.front();
      const auto append = [&](const std::string& path, std::string_view text) {
        files_.append(next.item(), path, text);
      };
      if (next.advance(work, append)) lane.pop_front();
    }
  }
  std::erase_if(lanes_, [](const auto& lane) { return lane.second.empty(); });
  files_.flush();
}

EventsWritten LogWriter::written() const {
  EventsWritten written{accepted_, waiting_after()};
  for (const auto& [owner, lane] : lanes_) written.behind[owner] = lane.front().item().event.number;
  return written;
}

void LogWriter::accept_through(Context& context, EventNumber number) {
  scheduler_ = context.origin();
  accepted_ = std::max(accepted_, number);
  reply_owed_ = true;
  context.wake_soon();
}

void LogWriter::wake(Context& context) {
  if (std::exchange(reply_owed_, false) || !lanes_.empty()) {
    take_turns();
    if (!lanes_.empty()) context.wake_soon();
    context.reply_to(scheduler_, written());
    if (!sync_at_) sync_at_ = context.now().steady + sync_delay;
  }
  if (!sync_at_) return;
  if (context.now().steady < *sync_at_) return context.wake_at(*sync_at_);
  const auto waited_after = waiting_after();
  files_.retry(context.now().steady);
  files_.sync();
  sync_at_.reset();
  if (waiting_after() != waited_after) context.reply_to(scheduler_, written());
  EventNumber synced = waiting_after().value_or(accepted_);
  for (const auto& [owner, first] : written().behind) synced = std::min(synced, EventNumber{first.value - 1});
  context.reply_to(scheduler_, EventsSynced{synced});
  if (!files_.first_waiting()) return;
  // Nothing tells when a disk has room again.
  sync_at_ = context.now().steady + sync_delay;
  context.wake_at(*sync_at_);
}

std::optional<EventNumber> LogWriter::waiting_after() const {
  const auto first = files_.first_waiting();
  if (!first) return std::nullopt;
  return EventNumber{
      std::max(first->value - 1, accepted_.value - std::min(accepted_.value, most_events_held_back))};
}

}  // namespace kettle
