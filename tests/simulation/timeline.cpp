#include "tests/simulation/timeline.hpp"

#include <algorithm>
#include <tuple>

namespace kettle::simulation {
namespace {

using namespace std::chrono_literals;

constexpr auto is_later = [](const auto& left, const auto& right) {
  return std::tie(left.time, left.order) > std::tie(right.time, right.order);
};

Duration drifted(Instant time, std::int64_t drift) {
  return time.time_since_epoch() + time.time_since_epoch() * drift / 1000;
}

}  // namespace

Now Timeline::now() const { return Clock{}.read(now_); }

void Timeline::at(Instant time, std::function<void()> happening) {
  due_.push_back({std::max(time, now_), ++last_order_, std::move(happening)});
  std::push_heap(due_.begin(), due_.end(), is_later);
}

bool Timeline::run_until(const std::function<bool()>& condition, Duration limit) {
  const Instant deadline = now_ + limit;
  while (!condition()) {
    if (due_.empty() || due_.front().time > deadline) {
      now_ = deadline;
      return false;
    }
    std::pop_heap(due_.begin(), due_.end(), is_later);
    const Due next = std::move(due_.back());
    due_.pop_back();
    now_ = next.time;
    note(static_cast<std::uint64_t>(now_.time_since_epoch().count()));
    next.happening();
    if (after_step) after_step();
  }
  return true;
}

void Timeline::run_for(Duration time) {
  run_until([] { return false; }, time);
}

Now Clock::read(Instant true_time) const {
  return {Instant(drifted(true_time, drift) + offset), since_1970(true_time) / 1s};
}

Duration Clock::since_1970(Instant true_time) const {
  return 1'700'000'000s + drifted(true_time, drift) + wall_offset;
}

Instant Clock::when(Instant reading) const {
  constexpr Instant never{std::chrono::years(100)};
  if (reading >= never) return never;
  const Duration elapsed = reading.time_since_epoch() - offset;
  return Instant(drift == 0 ? elapsed : elapsed - elapsed * drift / (1000 + drift) + 2ns);
}

}  // namespace kettle::simulation
