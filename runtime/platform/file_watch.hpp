#pragma once

#include <chrono>
#include <filesystem>

#include "runtime/files/descriptor.hpp"

namespace kettle::platform {

/// Hears of changes that this host makes to files. It takes nothing from the kernel until it is used.
class FileWatch {
 public:
  /// Watches the file that has this name now. False if there is none, or the user has no watches left.
  bool add(const std::filesystem::path& path);
  /// Returns once a file has been written, moved or unlinked since the last wait, or else after `limit`.
  void wait(std::chrono::milliseconds limit);

 private:
  Descriptor notifications_;
};

}  // namespace kettle::platform
