// What a machine still has of a scheduler's, from before their link was lost.
#pragma once

#include <vector>

#include "messages/claims.hpp"
#include "messages/protocol.hpp"

namespace kettle {

/// One that is running, or whose result has not been settled.
struct HeldAttempt {
  Turn turn;
  JobId job;
  AttemptNumber attempt;
  KETTLE_FIELDS(turn, job, attempt)
};

struct HeldClaim {
  ClaimId claim;
  Instance slot;
  classad::Ad slot_ad;
  std::vector<HeldAttempt> attempts;
  KETTLE_FIELDS(claim, slot, slot_ad, attempts)
};

}  // namespace kettle
