#pragma once

// The node actor starts a process's roles, keeps its link to the manager, and stops them in good order.

#include <string>

#include "messages/error.hpp"
#include "messages/link_events.hpp"

namespace kettle {

/// From the machine, when the pool lists it.
struct MachineReady {};

/// From a role that was sent `StopRole`, when it has nothing left that must be kept.
struct RoleStopped {};

/// From the process, on a signal. A duplicate changes nothing.
struct StopNode {};

using NodeProtocol = Protocol<ActorKind::node, FromThisNode<MachineReady, RoleStopped, StopNode, LinkClosed>>;

/// From the node: every role is running. `note` says what falls short, if anything does.
struct NodeReady {
  NodeName name;
  std::string note;
};

/// From the node, which could not start.
struct NodeFailed {
  Error error;
};

/// From the node: the process may end.
struct NodeStopped {};

/// The host is the process's main thread.
using HostProtocol = Protocol<ActorKind::host, FromThisNode<NodeReady, NodeFailed, NodeStopped, StopNode>>;

}  // namespace kettle
