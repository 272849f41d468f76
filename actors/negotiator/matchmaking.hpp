#pragma once

// The negotiator's decisions: who gets which machine, and who must give one up.

#include <vector>

#include "actors/negotiator/market.hpp"

namespace kettle::negotiation {

/// Gives out free resources until no waiting job fits, and records each match in the market. The next goes to
/// the owner with the fewest cores, for their first class that fits anywhere, on the machine that the class
/// ranks highest, and among equals on the one with the least to spare.
std::vector<Promise> match(Market& market, ClaimId& last_claim, Instant expires,
                           const classad::Environment& environment);

/// Marks and returns the claims that stand between a more deserving job and a machine that it would fit:
/// those of an owner with more than their share, and those of the same owner's later jobs.
std::vector<ClaimTerms> revoke(Market& market, const classad::Environment& environment);

}  // namespace kettle::negotiation
