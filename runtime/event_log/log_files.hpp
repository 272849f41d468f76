#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "messages/time.hpp"
#include "runtime/event_log/protocol.hpp"
#include "runtime/files/sync_set.hpp"

namespace kettle {

/// Appends to users' logs, gathering what goes to each file in bounded memory. What a disk has no room
/// for waits, within bounds, and holds up no other log.
class LogFiles {
 public:
  /// `text` is one event, or the rest of one. If it is empty, the log is only synced with the others.
  void append(const ClusterEvent& item, const std::string& path, std::string_view text);
  /// Writes all that was appended. Each file is opened anew, in case it was removed or replaced.
  void flush();
  /// Tries again the logs that had no room, and gives up on those that have had none for too long.
  void retry(Instant now);
  [[nodiscard]] std::optional<EventNumber> first_waiting() const { return first_waiting_; }
  /// Waits until all that was flushed is on disk.
  void sync();

 private:
  struct Unwritten {
    /// Of any one of the events: the owner is the same for all.
    std::shared_ptr<const submit::Cluster> cluster;
    std::string text;
    EventNumber first;
    std::optional<Instant> give_up_at;
  };
  /// A path and its owner's uid.
  using Key = std::pair<std::string, std::uint32_t>;

  /// Takes from `unwritten` what it has written.
  Result<> write(const std::string& path, Unwritten& unwritten);
  void keep(const Key& log, Unwritten unwritten);
  void report(const Key& log, ClusterId cluster, const Error& error);

  std::map<Key, Unwritten> unwritten_;
  std::size_t unwritten_bytes_ = 0;
  std::map<Key, Unwritten> waiting_;
  /// By owner's uid.
  std::map<std::uint32_t, std::size_t> waiting_bytes_;
  std::set<std::uint32_t> overflowed_;
  std::optional<EventNumber> first_waiting_;
  SyncSet unsynced_;
  std::set<Key> reported_;
  ClusterId last_reported_;
};

}  // namespace kettle
