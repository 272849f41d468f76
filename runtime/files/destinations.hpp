#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "runtime/files/protocol.hpp"

namespace kettle {

/// Where an entry of a transfer goes.
struct Destination {
  /// The owner chose this, so links in it are followed.
  std::filesystem::path base;
  /// The sender chose this, so none in it is. It has no `..`, and is empty for a placed or listed name.
  std::filesystem::path below;
  bool in_place = false;
};

/// Judges the names that a sender uses. It touches no file.
class Destinations {
 public:
  explicit Destinations(const WritePlan& plan);

  [[nodiscard]] Result<Destination> of_file(std::string_view name) const { return find(name, false); }
  [[nodiscard]] Result<Destination> of_folder(std::string_view name) const { return find(name, true); }

 private:
  [[nodiscard]] Result<Destination> find(std::string_view name, bool is_folder) const;
  [[nodiscard]] bool accepts_unlisted(std::string_view name, bool is_folder) const;

  std::filesystem::path folder_;
  std::map<std::string, Destination, std::less<>> placements_;
  std::set<std::string, std::less<>> names_;
  std::set<std::string, std::less<>> excepted_;
  bool any_top_level_file_;
  bool any_;
};

}  // namespace kettle
