#pragma once

#include <optional>

#include "runtime/actor/context.hpp"
#include "runtime/event_log/log_files.hpp"
#include "runtime/event_log/protocol.hpp"

namespace kettle {

/// Writes users' event logs. Requests that are waiting together are written together, and share one reply.
class LogWriter {
 public:
  using Protocol = LogWriterProtocol;

  void handle(Context& context, const WriteEvents& request);
  void handle(Context& context, const ReplayEvents& request);
  void wake(Context& context);

 private:
  void accept_through(Context& context, EventNumber number);

  LogFiles files_;
  Origin scheduler_;
  EventNumber accepted_;
  bool reply_owed_ = false;
  std::optional<Instant> sync_at_;
};

}  // namespace kettle
