#pragma once

#include <sys/types.h>

#include <filesystem>
#include <utility>

#include "messages/error.hpp"
#include "messages/principal.hpp"
#include "runtime/files/descriptor.hpp"

namespace kettle {

class SyncSet;

/// The only way to a user's path. While one lives, its thread has that user's rights and none of the node's,
/// so it must not write to the node's log. A node that is not root has only its own rights to use.
class UserFiles {
 public:
  static Result<UserFiles> of(const Account& owner);
  UserFiles(UserFiles&& other) noexcept : switched_(std::exchange(other.switched_, false)) {}
  UserFiles& operator=(UserFiles&&) = delete;
  ~UserFiles();

  /// `path` is absolute. This never waits for the other end of a FIFO. A new file's mode is up to the umask.
  [[nodiscard]] Result<Descriptor> open(const std::filesystem::path& path, int flags) const;
  /// The same, for one name in an open folder. `path` is for the error.
  [[nodiscard]] Result<Descriptor> open_in(int folder, const char* name, int flags,
                                           std::string_view path) const;

  [[nodiscard]] Result<Descriptor> open_folder(const std::filesystem::path& path) const;
  /// Makes those that are missing, and adds the folders that this changes to `changed`, if it is given.
  [[nodiscard]] Result<Descriptor> make_folders(const std::filesystem::path& path, SyncSet* changed,
                                                mode_t mode = 0777) const;
  /// Opens or makes one folder, and refuses a link in its place.
  [[nodiscard]] Result<Descriptor> enter_folder(Descriptor parent, const std::filesystem::path& path,
                                                mode_t mode, SyncSet* changed) const;

 private:
  explicit UserFiles(bool switched) : switched_(switched) {}

  bool switched_;
};

/// The failure of a name that would lead through the link at `path`.
Error link_in_the_way(std::string_view path);

}  // namespace kettle
