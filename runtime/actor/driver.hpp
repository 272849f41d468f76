#pragma once

#include <functional>
#include <optional>

#include "runtime/actor/post_office.hpp"

namespace kettle {

/// An actor's message to itself, behind `Context::wake_at`.
struct Tick {
  /// Absent for one that was sent at once.
  std::optional<Instant> due;
};

/// The part of a shell that is the same for every logic: it reads the clock, runs a step, posts what the
/// step sent, and keeps to one timer, since CAF's cannot be cancelled.
class Driver {
 public:
  using Step = std::function<void(Context&)>;

  struct Wishes {
    bool tick_now = false;
    std::optional<Instant> tick_at;
    bool quit = false;
  };

  Driver(PostOffice& office, Address address) : office_(office), address_(address) {}

  /// An exception fails a user's request. Anywhere else it ends the node, whose state could be unsound.
  Wishes run(Origin origin, const Step& step);
  /// False for a tick that an earlier one replaced.
  bool is_wanted(const Tick& tick);

 private:
  PostOffice& office_;
  Address address_;
  bool tick_on_its_way_ = false;
  std::optional<Instant> timer_;
};

/// Logs a letter that its actor has no handler for.
void report_undeliverable(const Letter& letter);

}  // namespace kettle
