#pragma once

// What a node tells its own actors about its links and its life.

#include "messages/protocol.hpp"

namespace kettle {

/// From the gateway, after the last message that came over the link.
struct LinkClosed {
  LinkId link;
};

/// From the node, each time that the manager can be reached anew. It knows nothing of what it was told
/// before.
struct ManagerReached {
  LinkId link;
};

/// From the node, when it is going down. Reply: `RoleStopped`.
struct StopRole {};

}  // namespace kettle
