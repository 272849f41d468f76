#include "runtime/process/keeper/folder_walk.hpp"

#include <fcntl.h>

#include <algorithm>
#include <chrono>
#include <string_view>

#include "runtime/files/descriptor.hpp"
#include "runtime/platform/file_room.hpp"

namespace kettle::keeper {
namespace {

/// Each level holds a descriptor and a buffer.
constexpr std::size_t max_depth = 64;

}  // namespace

FolderWalk::FolderWalk(const char* path) { visit(AT_FDCWD, path); }

bool FolderWalk::step() {
  using Clock = std::chrono::steady_clock;
  for (const auto end = Clock::now() + std::chrono::milliseconds(1); !open_.empty() && Clock::now() < end;) {
    DIR* folder = open_.back().get();
    if (const dirent* entry = ::readdir(folder); entry == nullptr) {
      open_.pop_back();
    } else if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      visit(::dirfd(folder), entry->d_name);
    }
  }
  return open_.empty();
}

void FolderWalk::visit(int parent, const char* name) {
  const auto room = platform::known_room(parent, name);
  if (!room) return;
  if (!room->is_folder) {
    // Each of a file's names bears a share of it, so that none need be remembered.
    bytes_ += room->bytes / std::max<std::uint64_t>(room->names, 1);
    return;
  }
  if (open_.empty()) device_ = room->device;
  if (room->device != device_ || open_.size() == max_depth) return;
  bytes_ += room->bytes;
  Descriptor opened(::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (DIR* folder = opened ? ::fdopendir(opened.get()) : nullptr) {
    opened.release();
    open_.emplace_back(folder);
  }
}

}  // namespace kettle::keeper
