#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "messages/error.hpp"

namespace kettle::submit {

enum class FileKind : std::uint8_t { file, folder };

/// All that reading a submit file can see of the world. Relative paths start from `directory`.
class Host {
 public:
  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  /// An absolute path.
  virtual std::string directory() = 0;
  /// "NAME=value" for each variable.
  virtual std::vector<std::string> environment() = 0;

  /// The path "-" is standard input. A longer file is refused.
  virtual Result<std::string> read(const std::string& path, std::size_t max_bytes) = 0;
  /// A regular file's first bytes.
  virtual Result<std::string> peek(const std::string& path, std::size_t bytes) = 0;
  virtual Result<FileKind> kind_of(const std::string& path) = 0;
  /// Whether the file can be written, once any missing folders above it are made.
  virtual Result<> check_writable(const std::string& path) = 0;
  /// Of a file, or of all that is in a folder.
  virtual Result<std::uint64_t> size_kib(const std::string& path) = 0;
  /// Sorted. Folders end in a slash.
  virtual std::vector<std::string> glob(const std::string& pattern) = 0;
  /// The standard output of a program, which must succeed.
  virtual Result<std::string> run(const std::vector<std::string>& command, std::size_t max_bytes) = 0;
};

}  // namespace kettle::submit
