#pragma once

#include <sys/stat.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "messages/error.hpp"
#include "runtime/files/descriptor.hpp"

namespace kettle {

/// Files and folders that have yet to reach the disk. It holds few descriptors however many are added:
/// past a bound, it remembers only their file systems.
class SyncSet {
 public:
  void add(Descriptor file, const struct stat& status, std::string path);
  /// Keeps a copy of the descriptor, if it needs one.
  void add_copy(const Descriptor& file, std::string path);
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  /// Syncs them all in one go, and gives each set's first failure.
  static std::vector<std::optional<Error>> sync_together(std::span<const SyncSet* const> sets);

 private:
  struct Entry {
    Descriptor file;
    dev_t device = 0;
    ino_t inode = 0;
    std::string path;
    /// Stands for all of its file system.
    bool whole_device = false;
  };

  /// Whether the set covers the file without a descriptor of it, which it may widen itself to do.
  bool absorb(const struct stat& status);

  std::vector<Entry> entries_;
  std::optional<Error> failure_;
};

}  // namespace kettle
