#pragma once

#include <optional>

#include "actors/machine/ledger.hpp"
#include "actors/machine/sessions.hpp"
#include "actors/slot/slot.hpp"

namespace kettle {

struct MachineSetup {
  SlotPolicy policy;
  Resources total;
  /// Its `Start` expression, and all else that it says of itself.
  classad::Ad description;
  /// Where a scheduler on the manager's node is reached.
  HostPort manager;
  std::uint64_t last_session = 0;
  UnixSeconds started_at = 0;
};

/// Grants claims, keeps their leases alive, and tells the pool what is left.
class Machine {
 public:
  using Protocol = MachineProtocol;
  using Replies = TypeList<LinkOpened, DialFailed>;

  explicit Machine(MachineSetup setup);

  void handle(Context& context, ManagerReached manager);
  static void handle(Context& context, MachineListed listed);
  void handle(Context& context, const Introduction& introduction);
  void handle(Context& context, const LinkOpened& opened);
  void handle(Context& context, const DialFailed& failure);
  void handle(Context& context, LinkClosed closed);
  void handle(Context& context, const RequestClaim& request);
  void handle(Context& context, ReleaseClaim release);
  void handle(Context& context, LeaseRenewed renewed);
  void handle(Context& context, Chirp chirp) const;
  void handle(Context& context, const SlotActivity& activity);
  void handle(Context& context, SlotClosed closed);
  void handle(Context& context, StopRole stop);
  void wake(Context& context);

 private:
  [[nodiscard]] std::vector<Proxy<SlotProtocol>> slots_of(const NodeName& scheduler) const;
  void close_slots_of(Context& context, const std::optional<NodeName>& scheduler) const;
  void advertise(Context& context);
  void renew_leases(Context& context);

  std::shared_ptr<const SlotPolicy> policy_;
  Ledger ledger_;
  Sessions sessions_;
  std::optional<LinkId> manager_;
  Instant next_activity_report_;
  bool stopping_ = false;
};

}  // namespace kettle
