#include "runtime/platform/file_watch.hpp"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>

namespace kettle::platform {

bool FileWatch::add(const std::filesystem::path& path) {
  if (!notifications_) notifications_ = Descriptor{::inotify_init1(IN_CLOEXEC | IN_NONBLOCK)};
  return ::inotify_add_watch(notifications_.get(), path.c_str(), IN_MODIFY | IN_ATTRIB | IN_MOVE_SELF) >= 0;
}

void FileWatch::wait(std::chrono::milliseconds limit) {
  pollfd ready{notifications_.get(), POLLIN, 0};
  if (::poll(&ready, 1, static_cast<int>(limit.count())) <= 0) return;
  std::array<char, 4096> ignored{};
  while (::read(notifications_.get(), ignored.data(), ignored.size()) ==
         static_cast<ssize_t>(ignored.size())) {
  }
}

}  // namespace kettle::platform
