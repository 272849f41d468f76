#pragma once

#include <filesystem>
#include <memory>

#include "runtime/actor/context.hpp"
#include "runtime/process/protocol.hpp"

namespace kettle {

struct LauncherSetup {
  std::filesystem::path keeper_program;
  std::filesystem::path keepers_lock;
  /// Takes every reply, mostly from the launcher's own watcher thread. It must outlive the launcher.
  Mailbox* mailbox = nullptr;
  /// Where jobs' cgroups are made, or empty if they get none.
  std::filesystem::path cgroup;
};

/// Runs slots' jobs through their keepers. It blocks for as long as it takes to start a keeper, and never
/// waits for one to read or answer.
class Launcher {
 public:
  using Protocol = LauncherProtocol;

  explicit Launcher(LauncherSetup setup);
  Launcher(Launcher&& other) noexcept;
  Launcher& operator=(Launcher&& other) noexcept;
  /// Dismisses every keeper, which kills the jobs, and waits for them. Nothing more is posted.
  ~Launcher();

  void handle(Context& context, const Launch& launch);
  void handle(Context& context, const StopProcess& order);
  void handle(Context& context, const PauseProcess& order);
  void handle(Context& context, const ExtendLease& order);
  void handle(Context& context, DismissKeeper order);

 private:
  class Keepers;
  std::unique_ptr<Keepers> keepers_;
};

}  // namespace kettle
