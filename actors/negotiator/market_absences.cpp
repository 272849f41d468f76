// The jobs on machines that are out of the manager's reach. They count as any others do, on their schedulers'
// word.

#include <algorithm>

#include "actors/negotiator/market.hpp"
#include "actors/negotiator/room.hpp"

namespace kettle::negotiation {
namespace {

/// A claim that was matched before the machine went may be granted for this long after.
constexpr Duration shortest_watch = std::chrono::seconds(30);
/// For a scheduler that has not been heard from since the manager started.
constexpr Duration usual_lease = std::chrono::minutes(10);
constexpr std::size_t most_absences = 100'000;

}  // namespace

void Market::machine_went(const NodeName& name) {
  const auto found = machines_.find(name);
  if (found == machines_.end()) return;
  const Offer& offer = found->second;
  std::map<NodeName, std::vector<HeldShare>> held;
  for (const auto& [claim, holding] : offer.claims)
    held[holding.terms.scheduler].push_back({holding.terms.claimant, holding.terms.share});
  for (const auto& [claim, promise] : promises_) {
    if (promise.machine == name && promise.awaits_machine)
      held[promise.job_class.scheduler].push_back({promise.claimant, promise.share});
  }
  if (!held.empty())
    watch(name).last_seen = {.total = offer.total, .slot = offer.slot, .subsets = offer.subsets};
  remove_machine(name);
  for (auto& [scheduler, shares] : held) update_absence(scheduler, {name, std::move(shares)});
}

Market::Absence& Market::watch(const NodeName& machine) {
  const auto [position, is_new] = absences_.try_emplace(machine, Absence{now_.steady});
  if (is_new) watches_.push_back({machine});
  return position->second;
}

void Market::update_absence(const NodeName& scheduler, HeldOnMachine held) {
  if (machines_.contains(held.machine)) return;
  if (!absences_.contains(held.machine) && (held.shares.empty() || absences_.size() >= most_absences)) return;
  Absence& absence = watch(held.machine);
  drop_shares(absence, scheduler);
  for (HeldShare& share : held.shares) {
    if (!is_possible(share.share, absence.last_seen.total)) continue;
    const Charge charge = charge_of(share.claimant, absence.last_seen, share.share);
    count_absent(scheduler, charge, 1);
    absence.shares[scheduler].push_back({std::move(share), charge});
  }
}

void Market::drop_shares(Absence& absence, const NodeName& scheduler) {
  const auto dropped = absence.shares.extract(scheduler);
  if (!dropped) return;
  for (const AbsentShare& share : dropped.mapped()) count_absent(scheduler, share.charge, -1);
}

void Market::count_absent(const NodeName& scheduler, const Charge& charge, int sign) {
  Submitter& submitter = *charge.submitter;
  submitter.uses += sign;
  weigh(charge, sign);
  caps_.hold_out_of_reach(scheduler, charge.draws, sign);
  usage_.charge(*submitter.usage, charge.cost, charge.cores, sign, now_);
}

void Market::end_absence(const NodeName& machine) {
  auto ended = absences_.extract(machine);
  if (!ended) return;
  Absence& absence = ended.mapped();
  while (!absence.shares.empty()) drop_shares(absence, NodeName(absence.shares.begin()->first));
  watches_.push_back({machine, true});
}

Instant Market::expire_absences() {
  Instant next = Instant::max();
  const auto is_over = [&](Instant end) {
    if (end > now_.steady) next = std::min(next, end);
    return end <= now_.steady;
  };
  for (auto following = absences_.begin(); following != absences_.end();) {
    auto& [machine, absence] = *following++;
    for (auto shares = absence.shares.begin(); shares != absence.shares.end();) {
      const NodeName scheduler = (shares++)->first;
      const Presence& presence = schedulers_[scheduler];
      const Duration lease = presence.lease > Duration{} ? presence.lease : usual_lease;
      // With nobody to vouch for them, they have one lease from when either was last heard.
      if (!presence.is_here && is_over(std::max(absence.since, presence.went_at) + lease))
        drop_shares(absence, scheduler);
    }
    if (absence.shares.empty() && is_over(absence.since + shortest_watch)) end_absence(NodeName(machine));
  }
  return next;
}

std::vector<NodeName> Market::watched_machines() const {
  std::vector<NodeName> names;
  names.reserve(absences_.size());
  for (const auto& [machine, absence] : absences_) names.push_back(machine);
  return names;
}

}  // namespace kettle::negotiation
