#include "runtime/platform/activity.hpp"

#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "runtime/platform/linux/system_files.hpp"

namespace kettle::platform {
namespace {

namespace fs = std::filesystem;

/// Calls `visit(path, number)` for each entry whose name is the prefix and a number.
template <class Visit>
void for_each_numbered(const fs::path& folder, std::string_view prefix, Visit visit) {
  std::error_code ignored;
  for (fs::directory_iterator entry(folder, ignored), end; entry != end; entry.increment(ignored)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix)) continue;
    if (const auto number = leading_number(std::string_view(name).substr(prefix.size())))
      visit(entry->path(), *number);
  }
}

UnixSeconds accessed_at(const fs::path& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 ? status.st_atime : 0;
}

UnixSeconds last_access(const fs::path& folder, std::string_view prefix) {
  UnixSeconds last = 0;
  for_each_numbered(folder, prefix, [&](const fs::path& path, std::int64_t /*number*/) {
    last = std::max(last, accessed_at(path));
  });
  return last;
}

std::int64_t sum_of(const std::vector<std::string_view>& fields, std::initializer_list<std::size_t> indices) {
  std::int64_t sum = 0;
  for (const std::size_t index : indices)
    sum += index < fields.size() ? leading_number(fields[index]).value_or(0) : 0;
  return sum;
}

struct ProcessTicks {
  std::int64_t parent = 0;
  /// With those of the children that it has reaped.
  std::int64_t ticks = 0;
};

ProcessTicks ticks_of(const fs::path& process) {
  const std::string text = read_system_file(process / "stat");
  // The fields follow the program's name, which may itself have spaces and brackets.
  const auto fields = fields_of(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  enum Field : std::size_t { parent = 1, user = 11, system, children_user, children_system };
  return {sum_of(fields, {parent}), sum_of(fields, {user, system, children_user, children_system})};
}

std::int64_t ticks_of_descendants() {
  std::multimap<std::int64_t, std::pair<std::int64_t, std::int64_t>> children;
  for_each_numbered("/proc", "", [&](const fs::path& path, std::int64_t pid) {
    const ProcessTicks process = ticks_of(path);
    children.emplace(process.parent, std::pair(pid, process.ticks));
  });
  std::int64_t sum = 0;
  for (std::vector<std::int64_t> parents{::getpid()}; !parents.empty();) {
    if (const auto child = children.extract(parents.back())) {
      parents.push_back(child.mapped().first);
      sum += child.mapped().second;
    } else {
      parents.pop_back();
    }
  }
  return sum;
}

}  // namespace

TerminalUse last_terminal_use(const fs::path& devices) {
  const UnixSeconds console = std::max(accessed_at(devices / "console"), last_access(devices, "tty"));
  return {console, std::max(console, last_access(devices / "pts", ""))};
}

std::int64_t seconds_since_boot() {
  struct sysinfo system {};
  ::sysinfo(&system);
  return system.uptime;
}

double load_average() {
  double load = 0;
  ::getloadavg(&load, 1);
  return load;
}

CpuTime cpu_time(bool with_living_descendants) {
  const std::string text = read_system_file("/proc/stat");
  enum Field : std::size_t { user, nice, system };
  const std::int64_t all = sum_of(fields_of(value_after(text, "cpu "), ' '), {user, nice, system});
  const std::int64_t own =
      ticks_of("/proc/self").ticks + (with_living_descendants ? ticks_of_descendants() : 0);
  const auto ticks_per_second = static_cast<double>(::sysconf(_SC_CLK_TCK));
  return {static_cast<double>(all) / ticks_per_second, static_cast<double>(own) / ticks_per_second};
}

}  // namespace kettle::platform
