#pragma once

// Jobs run on where the manager cannot see them, so it asks their schedulers what to count for them.

#include <vector>

#include "messages/claims.hpp"

namespace kettle {

/// From the negotiator, about a machine that is not connected to it. Replies: `HeldOnMachine`, within a
/// second and whenever that changes, until the watch is called off or the link closes. A duplicate asks
/// again.
struct WatchMachine {
  NodeName machine;
  bool called_off = false;
  KETTLE_MESSAGE(WatchMachine, machine, called_off)
};

struct HeldShare {
  Claimant claimant;
  Resources share;
  KETTLE_FIELDS(claimant, share)
};

/// From a scheduler: all that its jobs may be using of a machine that is watched, or that it has lost itself.
/// It replaces the last one, and is ignored while the machine speaks for itself. There is no reply.
struct HeldOnMachine {
  NodeName machine;
  std::vector<HeldShare> shares;
  KETTLE_MESSAGE(HeldOnMachine, machine, shares)
};

}  // namespace kettle
