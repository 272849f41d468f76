#include "runtime/platform/file_room.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

namespace kettle::platform {

std::optional<FileRoom> known_room(int folder, const char* name) {
  struct statx status {};
  if (::statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC,
              STATX_TYPE | STATX_NLINK | STATX_BLOCKS, &status) != 0) {
    return std::nullopt;
  }
  return FileRoom{makedev(status.stx_dev_major, status.stx_dev_minor), S_ISDIR(status.stx_mode),
                  status.stx_blocks * 512, status.stx_nlink};
}

}  // namespace kettle::platform
