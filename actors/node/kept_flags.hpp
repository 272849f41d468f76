#pragma once

// A home keeps the flags that its node was last started with, so that a plain `kettle up` brings back the
// same node.

#include "actors/node/settings.hpp"

namespace kettle {

struct Startup {
  /// Those that were given, and those that were kept. The configuration's path is absolute.
  NodeFlags flags;
  NodeConfig config;
  /// The kept ones, as they would be typed.
  std::string recalled;
  /// Those that gave way to the file.
  std::string dropped;
};

/// Reads the configuration. A kept flag gives way to the same flag given anew, or to a new value for its
/// setting in the file.
Result<Startup> prepare_startup(NodeFlags given, const Home& home);

/// Reads it again for a running node, whose flags give way to the file by the same rule.
Result<Startup> prepare_reload(const NodeFlags& flags, const NodeConfig& before, const Home& home);

/// For a node that has come up, or reloaded.
Result<> keep_flags(const Startup& startup, const Home& home, Roles roles);

}  // namespace kettle
