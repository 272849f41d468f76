#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/events.hpp"

namespace kettle {

/// Ends each event. Nothing that a job or its owner writes can make one.
inline constexpr std::string_view event_end = "\n...\n";

/// An event in HTCondor's text format, in the node's time zone. After a crash a log is searched for these
/// texts, so one event must always give the same.
class EventText {
 public:
  /// Nothing for a kind of event that this version does not know.
  static std::optional<EventText> of(const JobEvent& event);

  /// Valid until the next call.
  std::string_view for_job(JobId job);

 private:
  EventText(int code, std::string after_id) : code_(code), after_id_(std::move(after_id)) {}

  int code_;
  std::string after_id_;
  std::string text_;
};

}  // namespace kettle
