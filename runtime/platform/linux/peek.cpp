#include "runtime/platform/peek.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "runtime/files/descriptor.hpp"

namespace kettle::platform {
namespace {

ssize_t peek_at_pipe(int descriptor, std::string& bytes) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return 0;
  const Descriptor reader(ends[0]);
  const Descriptor writer(ends[1]);
  if (::tee(descriptor, writer.get(), bytes.size(), SPLICE_F_NONBLOCK) <= 0) return 0;
  return ::read(reader.get(), bytes.data(), bytes.size());
}

}  // namespace

std::string peek(int descriptor, std::size_t count, std::chrono::milliseconds patience) {
  struct stat status {};
  if (::fstat(descriptor, &status) != 0 || S_ISCHR(status.st_mode)) return {};
  if (pollfd input{descriptor, POLLIN, 0}; ::poll(&input, 1, static_cast<int>(patience.count())) <= 0)
    return {};
  std::string bytes(count, '\0');
  ssize_t size = 0;
  if (S_ISFIFO(status.st_mode)) {
    size = peek_at_pipe(descriptor, bytes);
  } else if (S_ISSOCK(status.st_mode)) {
    size = ::recv(descriptor, bytes.data(), count, MSG_PEEK | MSG_DONTWAIT);
  } else {
    size = ::pread(descriptor, bytes.data(), count, ::lseek(descriptor, 0, SEEK_CUR));
  }
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  return bytes;
}

}  // namespace kettle::platform
