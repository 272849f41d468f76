#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/event_log/protocol.hpp"

namespace kettle {

/// Turns an event about a range into a text for each job's log, a part at a time.
class EventSpread {
 public:
  using Visit = std::function<void(const std::string& path, std::string_view text)>;

  explicit EventSpread(ClusterEvent item) : item_(std::move(item)), next_(item_.event.jobs.first) {}

  /// Visits the jobs that have a log until `work` is spent, at about one for each. True when none is left.
  bool advance(std::int64_t& work, const Visit& visit);
  [[nodiscard]] const ClusterEvent& item() const { return item_; }

 private:
  std::optional<std::string> own_log();

  ClusterEvent item_;
  Proc next_;
  std::uint64_t spent_finding_ = 0;
};

}  // namespace kettle
