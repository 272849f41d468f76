// The node program, which `kettle up` starts. It is apart from `kettle` because its libraries are slow to
// load.

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "actors/node/host.hpp"
#include "actors/node/premises.hpp"
#include "actors/node/system_shell.hpp"
#include "messages/text.hpp"
#include "runtime/files/io.hpp"
#include "runtime/files/sandbox.hpp"
#include "runtime/link/listener.hpp"
#include "runtime/log.hpp"
#include "runtime/process/leftovers.hpp"

namespace kettle {
namespace {

constexpr int exit_home_taken = 3;
/// Jobs get five seconds to end. What is unfinished after this is left for the next start, as after a crash.
constexpr Duration time_to_stop = std::chrono::seconds(12);

int complain(const Error& error, int status = EXIT_FAILURE) {
  fmt::print(stderr, "kettle: {}\n", printable(error.message));
  return status;
}

void set_up_process() {
  ::umask(022);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
}

/// Must be called before any other thread is started, so that they all leave these signals to it.
void stop_on_signal(const std::shared_ptr<Host>& host) {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) ::sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([host, signals] {
    for (int signal = 0; ::sigwait(&signals, &signal) == 0;) host->post({.message = StopNode{}});
  }).detach();
}

void stop_when_unneeded(const std::shared_ptr<Host>& host, const Home& home) {
  std::thread([host, path = home.run_lock()] {
    // The lock is kept until the process ends, so that a new run waits and then starts a node afresh.
    ::flock(::open(path.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0644), LOCK_EX);
    host->post({.message = StopNode{}});
  }).detach();
}

void announce(const NodeReady& ready, const std::string& description, const NodeFlags& flags) {
  const std::string line =
      fmt::format("{}: {}{}{}", ready.name.value, description, ready.note.empty() ? "" : "; ", ready.note);
  log::info("up as {}", line);
  if (!flags.ready_descriptor) return;
  const Descriptor nowhere{::open("/dev/null", O_RDWR | O_CLOEXEC)};
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) ::dup2(nowhere.get(), stream);
  const Descriptor starter{*flags.ready_descriptor};
  if (const auto told = write_all(starter.get(), line + "\n", "the starter"); !told)
    log::warning("{}", told.error().message);
}

/// Runs until the node stops, and returns the exit status.
int serve(const Home& home, const NodeFlags& flags, Assembly& parts, PostOffice& office) {
  const auto host = std::make_shared<Host>();
  office.open(Proxy<HostProtocol>{}.address(), host);
  stop_on_signal(host);
  if (flags.while_needed) stop_when_unneeded(host, home);
  const std::filesystem::path sandboxes = parts.node.execute ? parts.node.execute->policy.sandboxes : "";
  start_actors(parts, office);

  int status = EXIT_SUCCESS;
  for (std::optional<Instant> deadline;;) {
    const std::any message = host->receive(deadline);
    if (const auto* ready = std::any_cast<NodeReady>(&message)) {
      accept_users(std::move(parts.user_socket), office);
      if (parts.job_socket) accept_jobs(std::move(parts.job_socket), office);
      if (parts.node_socket) accept_nodes(std::move(parts.node_socket), office);
      if (!has_any(parts.gateway.roles, Roles::manager)) std::ofstream{home.joined()};
      announce(*ready, parts.description, flags);
    } else if (message.type() == typeid(StopNode)) {
      if (!deadline) deadline = Instant::clock::now() + time_to_stop;
      office.post({Proxy<NodeProtocol>{}.address(), {}, StopNode{}});
    } else if (!message.has_value()) {
      log::warning("stopping without waiting any longer for jobs or the disk");
      return status;
    } else {
      if (const auto* failed = std::any_cast<NodeFailed>(&message)) status = complain(failed->error);
      break;
    }
  }
  if (!sandboxes.empty() && end_leftover_processes(home.keepers_lock(), sandboxes, std::chrono::seconds(2)) &&
      clear_scratch(sandboxes)) {
    ::rmdir(sandboxes.c_str());
  }
  log::info("stopped");
  return status;
}

int run(std::span<char*> arguments) {
  set_up_process();
  const auto flags = parse_node_flags(arguments);
  if (!flags) return complain(flags.error());
  if (flags->ready_descriptor) ::fcntl(*flags->ready_descriptor, F_SETFD, FD_CLOEXEC);
  const auto home = Home::for_starting();
  if (!home) return complain(home.error());
  const auto config = load_config(*flags, *home);
  if (!config) return complain(config.error());
  const auto lock = occupy(*home);
  if (!lock)
    return complain(lock.error(),
                    lock.error().code == ErrorCode::unavailable ? exit_home_taken : EXIT_FAILURE);

  PostOffice office;
  auto parts = log::open(home->log(), config->log, !flags->ready_descriptor).and_then([&] {
    return assemble(*home, *flags, *config);
  });
  // The folder that it was started from may be deleted or unmounted while it runs.
  if (parts && ::chdir("/") != 0) parts = fail(system_error("/", errno));
  const int status = parts ? serve(*home, *flags, *parts, office) : complain(parts.error());
  ::unlink(home->socket().c_str());
  ::unlink(home->pid_file().c_str());
  // All that matters is on disk, and the actors' threads are not worth winding down.
  std::_Exit(status);
}

}  // namespace
}  // namespace kettle

int main(int count, char** arguments) { return kettle::run(std::span(arguments, count).subspan(1)); }
