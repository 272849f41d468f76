#pragma once

// The digests of files that this process has read, for all its disk threads. Those long unused are forgotten.

#include <cstdint>
#include <optional>
#include <string>

#include "messages/time.hpp"
#include "runtime/files/descriptor.hpp"

namespace kettle {

/// It can be had only from an open file, so only by someone who may read that file.
struct FileVersion {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::pair<std::int64_t, std::int64_t> modified;
  /// Unlike `modified`, no program can set this back.
  std::pair<std::int64_t, std::int64_t> changed;
  auto operator<=>(const FileVersion&) const = default;

  /// Whether any change from now on will make another version, however coarse the file system's clock.
  [[nodiscard]] bool is_settled(UnixSeconds now) const;
};

std::optional<FileVersion> version_of(const Descriptor& file);

/// The version must have been settled before the file was read, and the same afterwards.
void remember_digest(const FileVersion& version, const std::string& digest);
std::optional<std::string> recall_digest(const FileVersion& version);

}  // namespace kettle
