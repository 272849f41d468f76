#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "messages/principal.hpp"
#include "runtime/files/descriptor.hpp"

namespace kettle {

/// Finds out how far each log had got before a crash. It is asked about each log's events in order, and
/// looks for each after the one before, since other writers' events may lie between them.
class LogSearch {
 public:
  /// Moves past an event that is known to be written, so that a later one is not mistaken for it.
  void pass(const Account& owner, const std::string& path, std::string_view text);
  /// What the log lacks of an event: all of it, its end, or nothing.
  std::string_view missing_part(const Account& owner, const std::string& path, std::string_view text);

 private:
  struct Progress {
    std::uint64_t offset = 0;
    /// It lacks an event that was written, so it has been replaced since.
    bool replaced = false;
    /// It lacks an event that was in doubt, and so all that come after.
    bool ended = false;
  };
  /// A path and its owner's uid.
  using Key = std::pair<std::string, std::uint32_t>;

  Progress& turn_to(const Account& owner, const std::string& path);
  bool advance_past(std::string_view text, Progress& progress, const Account& owner);
  std::size_t torn_length(std::string_view text, std::uint64_t from);
  void load(std::uint64_t from, std::size_t count);

  std::map<Key, Progress> progress_;
  /// The one log that is open, and a part of it.
  Key current_;
  std::optional<Descriptor> file_;
  std::uint64_t size_ = 0;
  std::string window_;
  std::uint64_t window_offset_ = 0;
};

}  // namespace kettle
