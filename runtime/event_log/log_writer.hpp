#pragma once

#include <deque>
#include <map>
#include <optional>

#include "runtime/actor/context.hpp"
#include "runtime/event_log/event_spread.hpp"
#include "runtime/event_log/log_files.hpp"
#include "runtime/event_log/protocol.hpp"

namespace kettle {

/// Writes users' event logs. Requests that are waiting together are written together, and share one reply.
/// Owners take turns, so an event about a million jobs delays only its owner's logs.
class LogWriter {
 public:
  using Protocol = LogWriterProtocol;

  void handle(Context& context, WriteEvents request);
  void handle(Context& context, const ReplayEvents& request);
  void wake(Context& context);

 private:
  void accept_through(Context& context, EventNumber number);
  void take_turns();
  [[nodiscard]] EventsWritten written() const;
  [[nodiscard]] std::optional<EventNumber> waiting_after() const;

  /// What has yet to be written, by owner's uid. None is empty.
  std::map<std::uint32_t, std::deque<EventSpread>> lanes_;
  LogFiles files_;
  Origin scheduler_;
  EventNumber accepted_;
  bool reply_owed_ = false;
  std::optional<Instant> sync_at_;
};

}  // namespace kettle
