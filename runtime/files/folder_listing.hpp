#pragma once

#include <dirent.h>

#include <memory>
#include <string>

#include "messages/error.hpp"
#include "runtime/files/descriptor.hpp"

namespace kettle {

/// Reads a folder's entries one at a time, so that its size does not matter.
class FolderListing {
 public:
  /// `path` is for errors.
  static Result<FolderListing> of(Descriptor folder, std::string path);

  /// Null at the end, and valid until the next call. It is never `.` or `..`.
  Result<const dirent*> next();
  [[nodiscard]] int descriptor() const { return ::dirfd(stream_.get()); }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string path_of(std::string_view name) const;

 private:
  struct Close {
    void operator()(DIR* stream) const { ::closedir(stream); }
  };

  std::unique_ptr<DIR, Close> stream_;
  std::string path_;
};

}  // namespace kettle
