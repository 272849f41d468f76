#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace kettle::keeper {

/// Adds up the room that a folder takes, a few files at a time. It follows no link and enters no mount.
class FolderWalk {
 public:
  explicit FolderWalk(const char* path);

  /// Goes on for about a millisecond. True once there is no more.
  bool step();
  /// So far.
  [[nodiscard]] std::uint64_t kib() const { return bytes_ / 1024; }

 private:
  struct Close {
    void operator()(DIR* folder) const { ::closedir(folder); }
  };

  void visit(int parent, const char* name);

  /// From the top down to the one that is being read.
  std::vector<std::unique_ptr<DIR, Close>> open_;
  dev_t device_ = 0;
  std::uint64_t bytes_ = 0;
};

}  // namespace kettle::keeper
