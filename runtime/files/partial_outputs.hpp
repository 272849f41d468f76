#pragma once

// A large output has a hidden name beside its own while it arrives. A note in the spool lists those names, so
// that the files can be found again, to go on from them or to remove them, even after the node was killed.
// Notes are opened with the node's rights, so none of this may be called under a `UserFiles`.

#include <filesystem>
#include <map>
#include <string>

#include "messages/principal.hpp"

namespace kettle {

/// What one write knows of its note. It makes no system call for a write that has no large file.
class PartialOutputs {
 public:
  /// With an empty `note`, nothing can be added or found.
  PartialOutputs(std::string note, const Account& owner) : note_(std::move(note)), owner_(owner) {}

  /// False unless it has been written down. `name` is the file's in the transfer.
  bool add(const std::string& name, const std::filesystem::path& hidden);
  /// The hidden name that a file was last given, by this write or an earlier one. Empty if it had none.
  std::string find(const std::string& name);

  /// Removes the note, and the files that this write knows of.
  void drop();
  /// `drop` then does nothing.
  void leave_behind() { files_.clear(); }

  /// By their names in the transfer, and then in the order that they were added.
  using Files = std::multimap<std::string, std::filesystem::path>;

 private:
  std::string note_;
  const Account& owner_;
  Files files_;
  bool has_read_ = false;
};

/// Removes a note, if there is one, and its files with their owner's rights.
void drop_partial_outputs(const std::string& note);

}  // namespace kettle
