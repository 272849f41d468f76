#pragma once

#include "messages/conditions.hpp"
#include "messages/protocol.hpp"

namespace kettle {

/// From the machine. Reply: `Readings`.
struct ReadSensors {
  /// Without jobs, the node's processes need not be looked for.
  bool has_jobs = false;
};

using SensorProtocol = Protocol<ActorKind::sensor, FromThisNode<ReadSensors>>;

}  // namespace kettle
