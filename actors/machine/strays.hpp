#pragma once

#include <map>
#include <optional>

#include "actors/machine/ledger.hpp"
#include "messages/machine.hpp"
#include "runtime/actor/context.hpp"

namespace kettle {

/// The claims whose scheduler the machine has lost, until it is found again or they are given up.
class Strays {
 public:
  struct Handover {
    std::vector<HeldClaim> claims;
    /// The shortest of theirs.
    std::optional<Duration> lease;
  };

  explicit Strays(const Ledger& ledger) : ledger_(ledger) {}

  void detach(Context& context, const NodeName& scheduler);
  void handle(SlotDetached detached);
  /// These leave alone a claim that has since been handed over.
  void close(Context& context, ClaimId claim);
  void close_all(Context& context);
  void forget(ClaimId claim) { strays_.erase(claim); }
  [[nodiscard]] std::size_t size() const { return strays_.size(); }

  /// All that the machine keeps of the scheduler's, once every slot has said. They are then no longer strays.
  std::optional<Handover> hand_over(const NodeName& scheduler);
  /// Asks the manager for their schedulers, now and then.
  void seek(Context& context, LinkId manager);

 private:
  const Ledger& ledger_;
  /// With what each keeps, once its slot has said.
  std::map<ClaimId, std::optional<SlotDetached>> strays_;
  Instant next_search_;
};

}  // namespace kettle
