#pragma once

#include "cli/node/node_process.hpp"
#include "runtime/client/client.hpp"

namespace kettle::cli {

/// The node that a run uses: one that is up, or else a temporary one.
///
/// Every run holds a shared lock on the home's `run.lock`, and a temporary node stops once none does. So runs
/// share it, and one that is killed leaves none behind. The file's text says which node is the temporary one.
class NodeInUse {
 public:
  /// `flags` are for a node that has to be started.
  static Result<NodeInUse> find_or_start(NodeFlags flags, Console& console);

  [[nodiscard]] const Home& home() const { return home_; }
  Client& client() { return *client_; }
  [[nodiscard]] bool started_here() const { return starts_ > 0; }
  /// Whether a run, this one or another, started the node.
  [[nodiscard]] bool is_temporary() const;

  /// Replaces a temporary node that has crashed, and waits a minute for any other to be started again.
  Result<> reconnect(Console& console);
  /// Returns once a temporary node has gone, unless another run still uses it.
  void leave();

 private:
  NodeInUse(Home home, NodeFlags flags) : home_(std::move(home)), flags_(std::move(flags)) {}
  Result<> lock();
  Result<> connect();
  Result<> connect_or_start(Console& console);
  [[nodiscard]] bool used_by_another_run() const;

  Home home_;
  NodeFlags flags_;
  Descriptor lock_;
  std::optional<Client> client_;
  int starts_ = 0;
};

}  // namespace kettle::cli
