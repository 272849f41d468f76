#pragma once

// The options of a node's last start, as a file in its home holds them in msgpack.

#include <optional>
#include <string>
#include <vector>

#include "messages/fields.hpp"

namespace kettle {

inline constexpr const char* kept_flags_file = "options";

struct KeptOverride {
  std::string name;
  std::string value;
  std::string setting;
  /// What the file said of the setting when the flag overrode it.
  std::string in_file;
  KETTLE_FIELDS(name, value, setting, in_file)
};

struct KeptFlags {
  std::optional<std::string> config;
  std::vector<KeptOverride> overrides;
  KETTLE_FIELDS(config, overrides)
};

}  // namespace kettle
