#pragma once

#include <functional>
#include <map>
#include <random>

#include "messages/time.hpp"

namespace kettle::simulation {

/// The simulated clock, what is due on it, and the one source of chance. A seed fixes all that happens.
class Timeline {
 public:
  explicit Timeline(std::uint64_t seed) : random_(seed) {}

  [[nodiscard]] Now now() const {
    return {now_, 1'700'000'000 +
                      std::chrono::duration_cast<std::chrono::seconds>(now_.time_since_epoch()).count()};
  }

  /// Things due at one time happen in the order that they were set.
  void at(Instant time, std::function<void()> happening) {
    due_.emplace(std::max(time, now_), std::move(happening));
  }
  void after(Duration delay, std::function<void()> happening) { at(now_ + delay, std::move(happening)); }

  /// Returns whether the condition came true in time.
  bool run_until(const std::function<bool()>& condition, Duration limit) {
    const Instant deadline = now_ + limit;
    while (!condition()) {
      if (due_.empty() || due_.begin()->first > deadline) {
        now_ = deadline;
        return false;
      }
      auto next = due_.extract(due_.begin());
      now_ = next.key();
      next.mapped()();
    }
    return true;
  }

  void run_for(Duration time) {
    run_until([] { return false; }, time);
  }

  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }
  Duration up_to(Duration longest) { return Duration(below(longest.count() + 1)); }

 private:
  Instant now_{std::chrono::hours(1)};
  std::multimap<Instant, std::function<void()>> due_;
  std::mt19937_64 random_;
};

}  // namespace kettle::simulation
