#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace kettle::platform {

struct FileRoom {
  dev_t device = 0;
  bool is_folder = false;
  std::uint64_t bytes = 0;
  std::uint64_t names = 0;
};

/// What the kernel already knows of a file, so that a mount whose server has stopped cannot block the caller.
/// It follows no link.
std::optional<FileRoom> known_room(int folder, const char* name);

}  // namespace kettle::platform
