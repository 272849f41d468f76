#pragma once

#include <map>
#include <optional>
#include <set>

#include "actors/negotiator/market.hpp"
#include "messages/scheduler.hpp"
#include "runtime/actor/context.hpp"

namespace kettle {

struct NegotiatorSetup {
  NodeName node;
  Fingerprint fingerprint;
  /// Above every claim that an earlier run gave out, since claims outlive their negotiator.
  ClaimId last_claim;
};

/// Matches whenever supply or demand changes. A burst of changes makes one pass.
class Negotiator {
 public:
  using Protocol = NegotiatorProtocol;

  explicit Negotiator(NegotiatorSetup setup)
      : node_(std::move(setup.node)),
        fingerprint_(std::move(setup.fingerprint)),
        last_claim_(setup.last_claim) {}

  void handle(Context& context, RegisterScheduler registration);
  void handle(Context& context, UpdateDemand update);
  void handle(Context& context, const RequestIntroduction& request);
  void handle(Context& context, const MachineChanged& change);
  void handle(Context& context, const MachineGone& gone);
  void handle(Context& context, LinkClosed closed);
  void wake(Context& context);

 private:
  struct Registration {
    Proxy<SchedulerProtocol> proxy;
    std::string address;
    Fingerprint fingerprint;
    std::string ticket_key;
  };

  /// The sender's registration, unless a newer link has replaced it.
  [[nodiscard]] const Registration* registration_of_sender(const Context& context) const;
  /// A peer on this node has shown no certificate, but is known to others by the node's.
  [[nodiscard]] const Fingerprint& fingerprint_at(LinkId link, const Fingerprint& shown) const {
    return link == LinkId{} ? fingerprint_ : shown;
  }
  void note_what_machine_reads(Context& context, const classad::Ad& slot);
  void ask_for_classes(Context& context, const NodeName& name, const Registration& scheduler);
  void revoke_claims(Context& context, const classad::Environment& environment);

  NodeName node_;
  Fingerprint fingerprint_;
  ClaimId last_claim_;
  negotiation::Market market_;
  std::map<NodeName, Registration> schedulers_;
  /// What machines read of jobs. Absent once one could read anything.
  std::optional<std::set<classad::Name>> matching_attributes_{std::in_place};
  std::uint64_t epoch_ = 1;
  /// Set while some verdict rests on the clock.
  std::optional<Instant> forget_verdicts_at_;
  bool revocation_due_ = false;
  Instant next_revocation_;
};

}  // namespace kettle
