#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "messages/error.hpp"
#include "messages/ids.hpp"

namespace kettle::cli {

/// HTCondor's numbers for the events that waiting depends on.
enum class EventCode : std::uint32_t { submitted = 0, executing = 1, terminated = 5, aborted = 9 };

struct LoggedEvent {
  EventCode code = EventCode::submitted;
  JobId job;
  /// Its lines, without the "..." that ends it.
  std::string text;
};

/// Reads HTCondor's text event log, in pieces that may end anywhere.
class EventParser {
 public:
  /// What is past this, in a line or an event, is dropped.
  static constexpr std::size_t max_event_bytes = std::size_t{1} << 20U;

  /// Gives `take` each event that `bytes` completes. An event that another cuts short is skipped. It fails
  /// only if the log's first line is not an event's.
  Result<> feed(std::string_view bytes, const std::function<void(const LoggedEvent&)>& take);

  /// The event that has been begun and not ended, if any.
  [[nodiscard]] std::optional<LoggedEvent> unfinished() const;

 private:
  Result<> read_line(std::string_view line);

  std::string line_;
  std::optional<LoggedEvent> event_;
  bool is_log_ = false;
};

}  // namespace kettle::cli
