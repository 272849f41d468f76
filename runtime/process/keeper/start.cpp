#include "runtime/process/keeper/start.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace kettle::keeper {
namespace {

/// Shared by the keeper and its child, until that calls exec.
struct Attempt {
  const Command& command;
  pid_t keeper = 0;
  std::optional<LaunchFailed> failure;
};

/// Only root can become someone else. For anyone else the calls fail, and the job does not run.
bool become_owner(const Command& command) {
  const uid_t self = ::geteuid();
  if (command.uid == self && (self != 0 || command.gid == ::getegid())) return true;
  return ::setgroups(command.groups.size(), command.groups.data()) == 0 && ::setgid(command.gid) == 0 &&
         ::setuid(command.uid) == 0;
}

bool open_stream(int stream, const char* path, int flags) {
  // Without O_NONBLOCK, opening a FIFO would wait for its other end, and hold up the keeper too.
  const int file =
      ::open(*path == '\0' ? "/dev/null" : path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
  return file >= 0 && ::fcntl(file, F_SETFL, flags & O_APPEND) == 0 && ::dup2(file, stream) == stream;
}

/// Returns only if a step fails, with the cause in errno.
LaunchStep become_job(const Command& command, pid_t keeper) {
  if (::setsid() < 0) return LaunchStep::keeper;
  if (!become_owner(command)) return LaunchStep::account;
  platform::die_with_parent();
  if (::getppid() != keeper) return LaunchStep::keeper;
  if (::chdir(command.folder) != 0) return LaunchStep::folder;

  // Appending, as HTCondor does, keeps streams that share a file from overwriting one another.
  constexpr int writing = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND;
  if (!open_stream(STDIN_FILENO, command.input, O_RDONLY)) return LaunchStep::input;
  if (!open_stream(STDOUT_FILENO, command.output, writing)) return LaunchStep::output;
  if (!open_stream(STDERR_FILENO, command.error, writing)) return LaunchStep::error;

  sigset_t none;
  sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  ::execve(command.program, command.arguments.data(), command.environment.data());
  return LaunchStep::execute;
}

int run_child(void* shared) {
  Attempt& attempt = *static_cast<Attempt*>(shared);
  const LaunchStep step = become_job(attempt.command, attempt.keeper);
  attempt.failure = LaunchFailed{step, errno};
  return 127;
}

}  // namespace

void prepare_inheritance() {
  platform::restore_default_signal_actions();
  ::umask(022);
  // The node raises its own limit, but programs that use select() break on descriptors above this one.
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min<rlim_t>(1024, files.rlim_max);
  ::setrlimit(RLIMIT_NOFILE, &files);
}

tl::expected<pid_t, LaunchFailed> start_process(const Command& command) {
  Attempt attempt{command, ::getpid()};
  const auto pid = platform::spawn_sharing_memory(run_child, &attempt);
  if (!pid) return tl::make_unexpected(LaunchFailed{LaunchStep::keeper, pid.error()});
  if (!attempt.failure) return *pid;
  ::waitpid(*pid, nullptr, 0);
  return tl::make_unexpected(*attempt.failure);
}

}  // namespace kettle::keeper
