#pragma once

#include <optional>
#include <string>

namespace kettle {

/// From the store to the gateway, the scheduler and the node, when a commit first fails and when it has gone
/// through.
struct StoreTrouble {
  /// Why the store cannot be written, while it cannot.
  std::optional<std::string> cause;
};

}  // namespace kettle
