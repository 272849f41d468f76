#include "runtime/sensor/sensor.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <ctime>

#include "tests/support/temporary_folder.hpp"

namespace kettle {
namespace {

using namespace std::chrono_literals;

TEST(Sensor, TerminalWindowsCountForTheKeyboardButNotForTheConsole) {
  const testing::TemporaryFolder devices;
  const auto read_at = [&](const char* name, std::time_t time) {
    const std::array<timespec, 2> times{{{time, 0}, {9000, 0}}};
    ASSERT_EQ(::utimensat(AT_FDCWD, devices.write(name, "").c_str(), times.data(), 0), 0);
  };
  read_at("console", 100);
  read_at("tty2", 200);
  read_at("pts/7", 300);
  for (const char* other : {"tty", "ttyS0", "pts/ptmx", "null"}) read_at(other, 400);
  const platform::TerminalUse use = platform::last_terminal_use(devices.path());
  EXPECT_EQ(use.console, 200);
  EXPECT_EQ(use.any, 300);
  EXPECT_EQ(platform::last_terminal_use(devices / "missing").any, 0);
}

TEST(Sensor, AChildsTimeIsOurOwnBothWhileItLivesAndOnceItHasEnded) {
  const double before = platform::cpu_time(true).own_seconds;
  const pid_t child = ::fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    while (std::clock() < CLOCKS_PER_SEC / 4) continue;
    ::raise(SIGSTOP);
    ::_exit(0);
  }
  ::waitpid(child, nullptr, WUNTRACED);
  EXPECT_GE(platform::cpu_time(true).own_seconds - before, 0.2);
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  EXPECT_GE(platform::cpu_time(false).own_seconds - before, 0.2);
}

TEST(Sensor, TheLoadThatIsNotKettlesIsTheCoresThatOthersKeepBusy) {
  LoadMeter meter;
  platform::CpuTime used;
  Instant now;
  const auto after_ten_minutes = [&](double load, double own_cores, double other_cores) {
    double foreign = 0;
    for (int sample = 0; sample < 120; ++sample) {
      used = {used.all_seconds + 5 * (own_cores + other_cores), used.own_seconds + 5 * own_cores};
      foreign = meter.foreign_part(load, used, now += 5s);
    }
    return foreign;
  };
  EXPECT_NEAR(after_ten_minutes(2, 0, 0.5), 2, 0.01);
  EXPECT_NEAR(after_ten_minutes(50, 4, 0), 0, 0.01);
  EXPECT_NEAR(after_ten_minutes(51, 3, 1), 1, 0.01);
  EXPECT_NEAR(after_ten_minutes(0.7, 0, 0.1), 0.7, 0.01);
}

}  // namespace
}  // namespace kettle
