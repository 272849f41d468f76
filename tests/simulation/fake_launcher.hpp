#pragma once

#include <functional>
#include <map>

#include "runtime/process/protocol.hpp"
#include "tests/simulation/process.hpp"

namespace kettle::simulation {

/// The jobs' processes, on every machine.
struct Processes {
  /// Where each runs, by its job's id.
  std::map<JobId, std::string> running;
  /// Every start, in order.
  std::vector<JobId> started;
  std::map<JobId, std::uint32_t> checkpoints;
  std::function<void(JobId, const std::string& host)> on_start;
  /// If set, these are told more. A process that dies with its node is not reported.
  std::function<void(JobId, const std::string& host, Instance slot, const ProcessSpec&)> on_launch;
  std::function<void(JobId, const ProcessEnded&)> on_end;
};

/// The launcher, and its keepers, which go on while their node is frozen.
///
/// A job's arguments are its cluster, its proc, how many milliseconds it runs, and its exit code. A fifth is
/// the number of times that it first exits with 85, counted over all its attempts. No two processes use the
/// same system time, so a result shows which one it came from.
class FakeLauncher : public std::enable_shared_from_this<FakeLauncher> {
 public:
  using Protocol = LauncherProtocol;

  FakeLauncher(Processes& processes, std::string host, Timeline& timeline, const Clock& clock, Process& node)
      : processes_(processes), host_(std::move(host)), timeline_(timeline), clock_(clock), node_(node) {}
  FakeLauncher(const FakeLauncher&) = delete;
  FakeLauncher& operator=(const FakeLauncher&) = delete;
  /// As keepers do when their node dies.
  ~FakeLauncher();

  void handle(Context& context, const Launch& launch);
  void handle(Context& context, StopProcess stop);
  void handle(Context& context, PauseProcess pause);
  void handle(Context& context, ExtendLease extension);
  void handle(Context& context, DismissKeeper dismiss);

  /// Its jobs make no progress for this long. One whose lease ends meanwhile never runs again.
  void suspend(Duration time);

 private:
  /// Its times are true ones.
  struct Running {
    JobId job;
    std::size_t serial = 0;
    Instant began;
    Instant ends;
    Instant lease_ends;
    std::int32_t exit_code = 0;
    bool stopped = false;
    /// While it is paused: how long it has still to run.
    std::optional<Duration> left;
  };

  void watch(const Address& slot);
  void end_if_due(const Address& slot);

  Processes& processes_;
  std::string host_;
  Timeline& timeline_;
  const Clock& clock_;
  Process& node_;
  std::map<Address, Running> running_;
};

}  // namespace kettle::simulation
