#pragma once

// The collector keeps the ads of a pool's machines. They are soft state: an ad goes with its link.

#include <optional>
#include <string>
#include <vector>

#include "messages/claims.hpp"
#include "messages/link_events.hpp"
#include "messages/projection.hpp"
#include "messages/protocol.hpp"

namespace kettle {

struct SlotAd {
  ClaimTerms terms;
  /// Only how it differs from the machine's common ad.
  classad::Ad ad;
  KETTLE_FIELDS(terms, ad)
};

/// From a machine, when something changes. The first on a link has everything, and later ones what changed.
/// The first gets `MachineListed`. A duplicate changes nothing.
struct AdvertiseMachine {
  /// What every slot of the machine has in common.
  std::optional<classad::Ad> common;
  /// The partitionable slot: what is left to give out.
  classad::Ad unclaimed;
  std::vector<SlotAd> slots;
  std::vector<ClaimId> freed;
  /// Claims granted or refused since the last one, which the negotiator need no longer allow for.
  std::vector<ClaimId> answered;
  KETTLE_MESSAGE(AdvertiseMachine, common, unclaimed, slots, freed, answered)
};

struct MachinePage {
  std::vector<classad::Ad> slots;
  std::optional<NodeName> next;
  KETTLE_MESSAGE(MachinePage, slots, next)
};

/// From a user. Lists slots in order of machine, a page at a time: while a reply has `next`, ask again
/// with that as `from`. A node that is not the manager passes it on.
struct QueryMachines {
  using Reply = MachinePage;
  /// An expression in the old syntax, or empty.
  std::string constraint;
  Projection attributes;
  NodeName from;
  KETTLE_MESSAGE(QueryMachines, constraint, attributes, from)
};

using CollectorProtocol =
    Protocol<ActorKind::collector,  //
             From<Roles::execute, AdvertiseMachine>,
             From<Roles::user | Roles::submit | Roles::execute, QueryMachines>, FromThisNode<LinkClosed>>;

}  // namespace kettle
