#include <sys/timerfd.h>

#include <algorithm>
#include <ctime>

#include "runtime/platform/alarm.hpp"

namespace kettle {

Instant BootClock::now() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return Instant(std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec));
}

namespace platform {

Descriptor make_alarm() { return Descriptor(::timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC)); }

void set_alarm(const Descriptor& alarm, std::optional<Instant> time) {
  // Zero turns it off.
  const Duration since_boot = time ? std::max(time->time_since_epoch(), Duration(1)) : Duration::zero();
  const auto seconds = std::chrono::floor<std::chrono::seconds>(since_boot);
  const itimerspec setting{.it_value = {seconds.count(), (since_boot - seconds).count()}};
  ::timerfd_settime(alarm.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

}  // namespace platform
}  // namespace kettle
