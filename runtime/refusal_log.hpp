#pragma once

#include <map>
#include <string>
#include <string_view>

#include "messages/principal.hpp"
#include "messages/time.hpp"

namespace kettle {

/// Puts refusals in the node's log, but so few from any one peer that none can push the others' out of it.
class RefusalLog {
 public:
  static constexpr int lines_per_period = 50;
  static constexpr Duration period = std::chrono::minutes(1);
  static constexpr std::size_t most_peers = 1000;

  /// "refused `what` from user alice: `why`"
  void note(const Principal& peer, Instant now, std::string_view what, std::string_view why);
  /// Counts a line that the caller is about to write itself, and says whether it should.
  [[nodiscard]] bool has_room(const Principal& peer, Instant now);

 private:
  Instant period_ends_;
  std::map<std::string, int> lines_;
};

}  // namespace kettle
