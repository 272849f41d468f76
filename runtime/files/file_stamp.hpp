#pragma once

#include <sys/stat.h>

#include <string>
#include <utility>

#include "runtime/files/protocol.hpp"

namespace kettle {

inline FileStamp stamp_of(std::string name, const struct stat& status) {
  constexpr std::uint64_t nanoseconds_per_second = 1'000'000'000;
  // Unsigned, since a job may set any time at all.
  const std::uint64_t modified = status.st_mtim.tv_sec * nanoseconds_per_second + status.st_mtim.tv_nsec;
  return {std::move(name), status.st_ino, static_cast<std::uint64_t>(status.st_size),
          static_cast<std::int64_t>(modified)};
}

}  // namespace kettle
