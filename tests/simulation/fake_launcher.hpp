#pragma once

#include <functional>
#include <map>

#include "runtime/actor/context.hpp"
#include "runtime/process/protocol.hpp"

namespace kettle::simulation {

/// The jobs' processes, on every machine.
struct Processes {
  /// Where each runs, by its job's id.
  std::map<JobId, std::string> running;
  /// Every start, in order.
  std::vector<JobId> started;
  std::map<JobId, std::uint32_t> checkpoints;
  std::function<void(JobId, const std::string& host)> on_start;
};

/// A job's arguments are its cluster, its proc, how many milliseconds it runs, and its exit code. A fifth is
/// the number of times that it first exits with 85, counted over all its attempts.
class FakeLauncher {
 public:
  using Protocol = LauncherProtocol;

  FakeLauncher(Processes& processes, std::string host) : processes_(processes), host_(std::move(host)) {}
  FakeLauncher(const FakeLauncher&) = delete;
  FakeLauncher& operator=(const FakeLauncher&) = delete;
  /// As keepers do when their node dies.
  ~FakeLauncher();

  void handle(Context& context, const Launch& launch);
  void handle(Context& context, StopProcess stop);
  void handle(Context& context, PauseProcess pause);
  void handle(Context& context, ExtendLease extension);
  void handle(Context& context, DismissKeeper dismiss);
  void wake(Context& context);

 private:
  struct Running {
    JobId job;
    Instant began;
    Instant ends;
    Instant lease_ends;
    std::int32_t exit_code = 0;
    bool stopped = false;
    /// While it is paused: how long it has still to run.
    std::optional<Duration> left;
  };

  Processes& processes_;
  std::string host_;
  std::map<Address, Running> running_;
};

}  // namespace kettle::simulation
