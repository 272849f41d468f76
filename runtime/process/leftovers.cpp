#include "runtime/process/leftovers.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>
#include <functional>
#include <thread>

#include "runtime/files/descriptor.hpp"
#include "runtime/platform/process_table.hpp"

namespace kettle {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view scratch_variable = "_CONDOR_SCRATCH_DIR";

std::optional<std::string> sandbox_of(pid_t pid) {
  return platform::environment_variable(pid, {sandbox_variable, scratch_variable});
}

/// Neither a lock nor a stranger's exit can be waited for with a time limit, so this polls.
bool comes_true(Duration patience, const std::function<bool()>& condition) {
  const Instant deadline = BootClock::now() + patience;
  while (!condition()) {
    if (BootClock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

Result<> wait_for_keepers(const fs::path& lock, Duration patience) {
  const Descriptor file(::open(lock.c_str(), O_RDWR | O_CLOEXEC));
  if (!file && errno == ENOENT) return {};
  if (!file) return fail(system_error(lock.native(), errno));
  int error = 0;
  const bool is_settled = comes_true(patience, [&] {
    error = ::flock(file.get(), LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    return error != EWOULDBLOCK;
  });
  if (!is_settled) {
    return fail(ErrorCode::unavailable,
                fmt::format("a kettle-keeper of an earlier node still holds {0}: it is stopped, or its job "
                            "will not die. Find it with `fuser -v {0}`, end it, and start again",
                            lock.native()));
  }
  if (error != 0) return fail(system_error(lock.native(), error));
  ::flock(file.get(), LOCK_UN);
  return {};
}

bool is_below(const fs::path& path, const fs::path& folder) {
  const fs::path way = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !way.empty() && way != "." && *way.begin() != "..";
}

Result<> kill_strays(const fs::path& sandboxes, Duration patience) {
  std::error_code error;
  const fs::path resolved = fs::canonical(sandboxes, error);
  if (error || fs::is_empty(resolved, error)) return {};
  const fs::path as_given = fs::absolute(sandboxes, error);

  pid_t example = 0;
  const auto is_stray = [&](const platform::ProcessInfo& process) {
    const auto scratch = sandbox_of(process.pid);
    if (!scratch || !(is_below(*scratch, as_given) || is_below(*scratch, resolved))) return false;
    example = process.pid;
    return true;
  };
  int clean_looks = 0;
  const bool have_gone = comes_true(patience, [&] {
    clean_looks = platform::kill_process_trees(is_stray) == 0 ? clean_looks + 1 : 0;
    return clean_looks == clean_looks_needed;
  });
  if (have_gone || clean_looks > 0) return {};
  return fail(ErrorCode::unavailable,
              fmt::format("process {}, of a job that an earlier node ran in {}, will not die. End it, and "
                          "start again",
                          example, sandboxes.native()));
}

}  // namespace

Result<> end_leftover_processes(const fs::path& keepers_lock, const fs::path& sandboxes, Duration patience) {
  return wait_for_keepers(keepers_lock, patience).and_then([&] { return kill_strays(sandboxes, patience); });
}

JobMarks marks_of(const ProcessSpec& spec) {
  const std::string prefix = std::string(scratch_variable) + '=';
  for (const std::string& variable : spec.environment) {
    if (variable.starts_with(prefix)) return {variable.substr(prefix.size()), spec.account.uid};
  }
  return {"", spec.account.uid};
}

std::size_t kill_processes_of(const JobMarks& job) {
  return platform::kill_process_trees([&](const platform::ProcessInfo& process) {
    // The owner guards against a session id that has since been given to someone else.
    if (job.session != 0 && process.session == job.session && process.owner == job.owner) return true;
    return !job.scratch.empty() && sandbox_of(process.pid) == job.scratch;
  });
}

}  // namespace kettle
