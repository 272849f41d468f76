#pragma once

// The node actor starts a process's roles, keeps its link to the manager, and stops them in good order.

#include "messages/link_events.hpp"

namespace kettle {

/// From the machine, when the pool lists it.
struct MachineReady {};

/// From a role that was sent `StopRole`, when it has nothing left that must be kept.
struct RoleStopped {};

/// From the process, on a signal. A duplicate changes nothing.
struct StopNode {};

using NodeProtocol = Protocol<ActorKind::node, FromThisNode<MachineReady, RoleStopped, StopNode, LinkClosed>>;

}  // namespace kettle
