#include "runtime/platform/job_limits.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <charconv>

#include "runtime/platform/linux/process/kernel_text.hpp"

namespace kettle::platform {
namespace {

constexpr std::uint64_t period_microseconds = 100'000;

bool apply(int folder, const JobCgroup::Settings& settings) {
  const auto set = [&](const char* name, std::uint64_t number, const std::string& rest = {}) {
    return number == 0 || write_text_at(folder, name, std::to_string(number) + rest);
  };
  if (settings.memory_mib > 0) {
    // A kernel without swap lacks this one.
    write_text_at(folder, "memory.swap.max", "0");
    // With one of its processes gone, a job would only go on to a wrong result.
    if (!set("memory.oom.group", 1)) return false;
  }
  return set("memory.max", std::uint64_t{settings.memory_mib} << 20) &&
         set("cpu.weight", settings.cpu_weight) &&
         set("cpu.max", settings.cpu_cap * period_microseconds, ' ' + std::to_string(period_microseconds));
}

}  // namespace

tl::expected<JobCgroup, int> JobCgroup::make(const char* parent, const Settings& settings) {
  // Each job has a new one, so that it is not charged for the files that the last left in memory.
  static std::uint64_t made = 0;
  std::string path;
  for (;;) {
    path = std::string(parent) + "/job-" + std::to_string(::getpid()) + '-' + std::to_string(++made);
    if (::mkdir(path.c_str(), 0755) == 0) break;
    if (errno != EEXIST) return tl::make_unexpected(errno);
  }
  JobCgroup cgroup(path, Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
  if (!cgroup.folder_ || !apply(cgroup.folder_.get(), settings)) return tl::make_unexpected(errno);
  return cgroup;
}

JobCgroup::~JobCgroup() {
  if (folder_) ::rmdir(path_.c_str());
}

bool JobCgroup::enter() const { return write_text_at(folder_.get(), "cgroup.procs", "0"); }

JobCgroup::Counters JobCgroup::counters() const {
  const std::string cpu = read_text_at(folder_.get(), "cpu.stat");
  const std::string memory = read_text_at(folder_.get(), "memory.events");
  const auto seconds = [&](std::string_view key) {
    return static_cast<double>(number_after(cpu, key)) / 1e6;
  };
  return {seconds("user_usec "), seconds("system_usec "), seconds("throttled_usec "),
          number_after(memory, "oom ") > 0 && number_after(memory, "oom_kill ") > 0};
}

bool pin_to(std::span<const std::uint32_t> cores) {
  std::array<cpu_set_t, 16> mask{};
  for (const std::uint32_t core : cores) CPU_SET_S(core, sizeof mask, mask.data());
  return ::sched_setaffinity(0, sizeof mask, mask.data()) == 0;
}

void add_niceness(std::int32_t amount) {
  ::setpriority(PRIO_PROCESS, 0, ::getpriority(PRIO_PROCESS, 0) + amount);
  // Where Linux schedules by session, a process's own niceness counts only within that.
  std::array<char, 8> text{};
  const char* end = std::to_chars(text.data(), text.data() + text.size(), ::getpriority(PRIO_PROCESS, 0)).ptr;
  write_text_at(AT_FDCWD, "/proc/self/autogroup", {text.data(), end});
}

}  // namespace kettle::platform
