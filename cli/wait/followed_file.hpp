#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>

#include "messages/error.hpp"
#include "runtime/files/descriptor.hpp"
#include "runtime/platform/file_watch.hpp"

namespace kettle::cli {

/// Reads a file as it grows, and begins again if it is truncated or another takes its name.
class FollowedFile {
 public:
  struct Piece {
    /// Empty when there is no more for now.
    std::string bytes;
    /// What came before was of another file, or has been overwritten.
    bool begins_again = false;
  };

  static Result<FollowedFile> open(std::filesystem::path path);

  Result<Piece> read();
  /// Returns when there may be more to read, and after `limit` at the latest.
  void wait(std::chrono::milliseconds limit);

 private:
  FollowedFile(std::filesystem::path path, Descriptor file)
      : path_(std::move(path)), file_(std::move(file)) {}
  bool reopen_if_replaced();
  Piece begin_again();

  std::filesystem::path path_;
  Descriptor file_;
  std::uint64_t offset_ = 0;
  /// The bytes just before `offset_`, which are read again to see that they are still there.
  std::string overlap_;
  int early_looks_ = 0;
  platform::FileWatch watch_;
  bool watched_ = false;
};

}  // namespace kettle::cli
