#pragma once

#include "actors/negotiator/market.hpp"
#include "actors/negotiator/room.hpp"

namespace kettle::negotiation {

/// Preempts as few claims as let the class's jobs in, and reserves their room for it. A claim may go if its
/// machine ranks the class higher, or if `fair_share.preempt` allows it for a better priority within its
/// share. Only machines that have changed since the class's last search are looked at, and only until
/// the fitter is spent.
void preempt_for(Market& market, Fitter& fitter, Demand& demand);

}  // namespace kettle::negotiation
