#pragma once

// What the protocols of matching and claiming have in common.

#include <cstdint>
#include <string>
#include <tuple>

#include "messages/claimant.hpp"
#include "messages/matching.hpp"
#include "messages/protocol.hpp"

namespace kettle {

/// Where a job stands among its owner's. The lesser runs first.
struct JobOrder {
  std::int64_t priority = 0;
  ClusterId cluster;
  bool operator==(const JobOrder&) const = default;
  auto operator<=>(const JobOrder& other) const {
    return std::tie(other.priority, cluster) <=> std::tie(priority, other.cluster);
  }
  KETTLE_FIELDS(priority, cluster)
};

/// Who holds how much of a machine.
struct ClaimTerms {
  ClaimId claim;
  NodeName scheduler;
  ClassId job_class;
  std::string owner;
  Resources share;
  Claimant claimant;
  /// The machine's `Rank` of the jobs.
  double rank = 0;
  KETTLE_FIELDS(claim, scheduler, job_class, owner, share, claimant, rank)
};

/// A job's place in the sequence that one claim runs, from 0.
using Turn = Id<struct TurnTag>;

}  // namespace kettle
