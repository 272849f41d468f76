#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "config/submit/cluster.hpp"
#include "runtime/files/sync_set.hpp"

namespace kettle {

/// Appends to users' logs, gathering what goes to each file in bounded memory.
class LogFiles {
 public:
  /// `text` is one event, or the rest of one. If it is empty, the log is only synced with the others.
  void append(const std::shared_ptr<const submit::Cluster>& cluster, const std::string& path,
              std::string_view text);
  /// Writes all that was appended. Each file is opened anew, in case it was removed or replaced.
  void flush();
  /// Waits until all that was flushed is on disk.
  void sync();

 private:
  struct Unwritten {
    /// Of any one of the events: the owner is the same for all.
    std::shared_ptr<const submit::Cluster> cluster;
    std::string text;
  };
  /// A path and its owner's uid.
  using Key = std::pair<std::string, std::uint32_t>;

  Result<> write(const std::string& path, const Unwritten& unwritten);
  void report(const Key& log, ClusterId cluster, const Error& error);

  std::map<Key, Unwritten> unwritten_;
  std::size_t unwritten_bytes_ = 0;
  SyncSet unsynced_;
  std::set<Key> reported_;
  ClusterId last_reported_;
};

}  // namespace kettle
