#pragma once

#include <deque>
#include <functional>

#include "actors/accountant/usage.hpp"
#include "runtime/actor/context.hpp"

namespace kettle::accounting {

/// Commits usage now and then, and never for each job.
class Saver {
 public:
  using Then = std::function<void(Context&)>;

  /// Commits if it is time to, and asks to be woken when it next is.
  void save_if_due(Context& context, UsageBook& usage);
  void save_now(Context& context, UsageBook& usage, Then then);
  void handle(Context& context, Committed committed);
  /// Whether so many commits wait for the disk that no more should be asked for.
  [[nodiscard]] bool is_backed_up() const;

 private:
  /// One for each commit that is on its way.
  std::deque<Then> pending_;
  std::optional<Instant> due_;
};

}  // namespace kettle::accounting
