#pragma once

// What stands in for the services that block. Each also checks what it can of Kettle's promises.

#include <map>
#include <set>

#include "messages/node.hpp"
#include "runtime/files/protocol.hpp"
#include "runtime/process/protocol.hpp"
#include "runtime/store/recovered.hpp"
#include "tests/simulation/process.hpp"

namespace kettle::simulation {

/// A node's disk, which outlives its crashes.
struct Durable {
  std::map<ClusterId, AddCluster> clusters;
  std::map<JobId, StoredJobs> queue;
  std::map<JobId, classad::Ad> history;
  std::vector<JobEvent> events;
  Recovered pool;
  /// The outputs that have been placed, and the sandboxes that exist.
  std::set<std::string> outputs;
  std::set<std::string> sandboxes;
  /// The checkpoints that are whole, and what has come of streams.
  std::set<std::string> spool;
  std::map<std::string, std::string> streams;
  bool scratch_is_full = false;

  void apply(const Change& change);
  [[nodiscard]] Recovered recover() const;
};

/// The jobs' processes, on every machine.
struct Processes {
  /// Where each runs, by its job's id.
  std::map<JobId, std::string> running;
  /// Every start, in order.
  std::vector<JobId> started;
  std::map<JobId, std::uint32_t> checkpoints;
  std::function<void(JobId, const std::string& host)> on_start;
};

class FakeStore {
 public:
  using Protocol = StoreProtocol;

  FakeStore(Timeline& timeline, Durable& durable) : timeline_(timeline), durable_(durable) {}
  void handle(Context& context, Commit commit);
  void wake(Context& context);

 private:
  Timeline& timeline_;
  Durable& durable_;
  std::vector<std::pair<Origin, Commit>> waiting_;
};

struct FakeArchive {
  using Protocol = kettle::Protocol<ActorKind::archive, FromThisNode<LookUpToken>>;
  void handle(Context& context, const LookUpToken& request) const;
  const Durable& durable;
};

struct FakeLogWriter {
  using Protocol = kettle::Protocol<ActorKind::log_writer, FromThisNode<WriteEvents>>;
  static void handle(Context& context, const WriteEvents& write);
};

/// Every file is three chunks long.
class FakeDisk {
 public:
  using Protocol =
      kettle::Protocol<ActorKind::disk, FromThisNode<MakeSandbox, RemoveSandbox, BeginRead, ReadChunk,
                                                     BeginWrite, WriteChunk, CloseFiles, ReadTail, WriteAt>>;

  explicit FakeDisk(Durable& durable) : durable_(durable) {}
  void handle(Context& context, const MakeSandbox& request);
  void handle(Context& context, const RemoveSandbox& request);
  void handle(Context& context, const BeginRead& request);
  void handle(Context& context, ReadChunk request);
  void handle(Context& context, BeginWrite request);
  void handle(Context& context, const WriteChunk& request);
  void handle(Context& context, CloseFiles request);
  static void handle(Context& context, const ReadTail& request);
  void handle(Context& context, const WriteAt& request);

 private:
  Durable& durable_;
  std::map<Address, std::deque<FilePiece>> reads_;
  std::map<Address, WritePlan> writes_;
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

struct FakeHost {
  using Protocol = HostProtocol;
  void handle(Context& /*context*/, const NodeReady& /*ready*/) { on_ready(); }
  void handle(Context& /*context*/, const NodeFailed& failed) { failure = failed.error; }
  void handle(Context& /*context*/, NodeStopped /*stopped*/) { stopped = true; }
  void handle(Context& /*context*/, StopNode /*stop*/) {}

  std::function<void()> on_ready;
  std::optional<Error> failure;
  bool stopped = false;
};

}  // namespace kettle::simulation
