#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "messages/error.hpp"
#include "runtime/process/keeper/wire.hpp"

namespace kettle {

/// The node's end of one keeper. It never waits for the keeper, and holds at most one order of each kind for
/// one that is not reading.
class KeeperChannel {
 public:
  static Result<KeeperChannel> start(const std::filesystem::path& program, const std::filesystem::path& lock);

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] int descriptor() const { return socket_.get(); }

  /// Takes the result of `keeper::encode_launch`. These four are sent by `flush`.
  void queue_launch(std::string_view encoded);
  void queue(const StopProcess& order);
  void queue(const PauseProcess& order);
  void queue(const ExtendLease& order);
  /// Sends as much as there is room for. False if the keeper has gone.
  bool flush();
  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }

  /// Has the keeper end its job and exit. Its last reports can still be read.
  void dismiss();

  /// The reports that have come, or nothing once the keeper has gone and all have been read.
  std::optional<std::vector<keeper::Report>> receive();

 private:
  KeeperChannel(pid_t pid, Descriptor socket) : pid_(pid), socket_(std::move(socket)) {}

  pid_t pid_;
  Descriptor socket_;
  std::string unsent_;
  std::optional<StopProcess> stop_;
  std::optional<PauseProcess> pause_;
  std::optional<ExtendLease> extension_;
  std::string received_;
};

}  // namespace kettle
