#pragma once

#include <map>
#include <optional>

#include "actors/scheduler/charging.hpp"
#include "actors/scheduler/workers.hpp"
#include "messages/negotiator.hpp"

namespace kettle::scheduling {

/// Tells the negotiator what this scheduler's jobs hold on machines that it cannot see.
class Witness {
 public:
  Witness(const JobQueue& queue, const Charging& charging, const Dispatcher& dispatcher,
          const Workers& workers)
      : queue_(queue), charging_(charging), dispatcher_(dispatcher), workers_(workers) {}

  void manager_reached(LinkId link);
  void handle(const WatchMachine& watch);
  void wake(Context& context);

 private:
  [[nodiscard]] std::vector<JobId> with_absentees(const NodeName& machine, std::vector<JobId> jobs) const;
  [[nodiscard]] HeldShare share_of(JobId job) const;
  void tell(Context& context, const NodeName& machine, const std::vector<JobId>& jobs);

  const JobQueue& queue_;
  const Charging& charging_;
  const Dispatcher& dispatcher_;
  const Workers& workers_;
  std::optional<Proxy<NegotiatorProtocol>> negotiator_;
  std::set<NodeName> watched_;
  /// The jobs in the last report on each machine.
  std::map<NodeName, std::vector<JobId>> told_;
  Instant next_look_;
};

}  // namespace kettle::scheduling
