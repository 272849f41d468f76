#pragma once

#include <functional>
#include <random>
#include <vector>

#include "messages/time.hpp"

namespace kettle::simulation {

/// The true time, what is due in it, and the one source of chance. A seed fixes all that happens.
class Timeline {
 public:
  explicit Timeline(std::uint64_t seed) : random_(seed) {}

  /// What a host with perfect clocks would read.
  [[nodiscard]] Now now() const;

  /// Things due at one time happen in the order that they were set.
  void at(Instant time, std::function<void()> happening);
  void after(Duration delay, std::function<void()> happening) { at(now_ + delay, std::move(happening)); }

  /// Returns whether the condition came true in time.
  bool run_until(const std::function<bool()>& condition, Duration limit);
  void run_for(Duration time);

  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }
  bool one_in(std::uint64_t count) { return below(count) == 0; }
  Duration up_to(Duration longest) { return Duration(below(longest.count() + 1)); }
  template <class Range>
  auto& one_of(Range& range) {
    return *std::next(std::begin(range), static_cast<std::ptrdiff_t>(below(std::size(range))));
  }

  /// A hash of when each step has happened, and of all that was noted.
  [[nodiscard]] std::uint64_t trace() const { return trace_; }
  void note(std::uint64_t fact) { trace_ = ((trace_ << 5U | trace_ >> 59U) ^ fact) * 0x9e3779b97f4a7c15U; }

  /// If set, it is called after every step.
  std::function<void()> after_step;

 private:
  struct Due {
    Instant time;
    std::uint64_t order = 0;
    std::function<void()> happening;
  };

  Instant now_{std::chrono::hours(1)};
  /// A heap.
  std::vector<Due> due_;
  std::uint64_t last_order_ = 0;
  std::uint64_t trace_ = 0;
  std::mt19937_64 random_;
};

/// How one host's clocks differ from the true time.
struct Clock {
  Duration offset{};
  /// Thousandths by which they run fast.
  std::int64_t drift = 0;
  Duration wall_offset{};

  [[nodiscard]] Now read(Instant true_time) const;
  /// The wall clock, finely.
  [[nodiscard]] Duration since_1970(Instant true_time) const;
  /// A true time by which the monotonic clock has just reached this.
  [[nodiscard]] Instant when(Instant reading) const;
};

}  // namespace kettle::simulation
