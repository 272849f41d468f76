#include "actors/negotiator/market.hpp"

namespace kettle::negotiation {

void Market::update_machine(const MachineChanged& change) {
  if (change.fresh) {
    remove_machine(change.name);
    for (auto& [key, demand] : classes_) demand.fits_somewhere.reset();
  }
  Offer& offer = machines_[change.name];
  offer.link = change.link;
  offer.fingerprint = change.fingerprint;
  offer.slot = change.unclaimed;
  offer.advertised = resources_of(offer.slot);

  for (const ClaimId claim : change.answered) {
    const auto found = promises_.find(claim);
    if (found == promises_.end() || found->second.machine != change.name) continue;
    release_machine(found->second);
    if (!found->second.awaits_scheduler) promises_.erase(found);
  }
  for (const ClaimTerms& terms : change.granted) {
    if (offer.claims.emplace(terms.claim, Holding{terms}).second) charge(terms.owner, terms.share.cpus);
  }
  for (const ClaimId claim : change.freed) {
    if (const auto freed = offer.claims.extract(claim)) {
      charge(freed.mapped().terms.owner, -freed.mapped().terms.share.cpus);
    }
  }
  refresh(change.name, offer);
}

void Market::remove_machine(const NodeName& name) {
  const auto found = machines_.find(name);
  if (found == machines_.end()) return;
  for (auto& [claim, promise] : promises_) {
    if (promise.machine == name) release_machine(promise);
  }
  for (const auto& [claim, holding] : found->second.claims)
    charge(holding.terms.owner, -holding.terms.share.cpus);
  open_machines_.erase(found->second.revision);
  machines_.erase(found);
}

void Market::avoid(const NodeName& scheduler, const NodeName& machine, Instant until) {
  const auto found = machines_.find(machine);
  if (found == machines_.end() || !found->second.avoided_by.emplace(scheduler, until).second) return;
  avoidances_.emplace(until, machine, scheduler);
}

void Market::update_class(const NodeName& scheduler, ClassDemand update) {
  const ClassKey key{scheduler, update.id};
  if (update.ad) classes_.try_emplace(key, Demand{std::move(*update.ad), std::move(update.owner)});
  Demand* demand = find_class(key);
  if (demand == nullptr) return;
  dequeue(key, *demand);
  demand->order = update.order;
  demand->waiting = update.waiting;
  if (demand->waiting > 0) owners_[demand->owner].queue.emplace(demand->order, key);
}

void Market::remove_class(const ClassKey& key) {
  if (const auto removed = classes_.extract(key)) dequeue(key, removed.mapped());
}

void Market::remove_classes_of(const NodeName& scheduler) {
  for (auto& [claim, promise] : promises_) {
    if (promise.terms.scheduler == scheduler) release_class(promise);
  }
  auto entry = classes_.lower_bound({scheduler, {}});
  while (entry != classes_.end() && entry->first.scheduler == scheduler) {
    dequeue(entry->first, entry->second);
    entry = classes_.erase(entry);
  }
}

void Market::promise(Promise promise) {
  const ClaimTerms& terms = promise.terms;
  ++classes_.at({terms.scheduler, terms.job_class}).matched;
  charge(terms.owner, terms.share.cpus);
  owners_[terms.owner].last_served = terms.claim;
  Offer& offer = machines_.at(promise.machine);
  offer.promised += terms.share;
  refresh(promise.machine, offer);
  promises_.emplace(terms.claim, std::move(promise));
}

void Market::settle(const NodeName& scheduler, ClaimId claim, bool declined) {
  const auto found = promises_.find(claim);
  if (found == promises_.end() || found->second.terms.scheduler != scheduler) return;
  release_class(found->second);
  if (declined) release_machine(found->second);
  if (!found->second.awaits_machine) promises_.erase(found);
}

std::optional<Instant> Market::expire(Instant now) {
  while (!promises_.empty() && promises_.begin()->second.expires <= now) {
    release_class(promises_.begin()->second);
    release_machine(promises_.begin()->second);
    promises_.erase(promises_.begin());
  }
  while (!avoidances_.empty() && std::get<Instant>(*avoidances_.begin()) <= now) {
    const auto [until, machine, scheduler] = avoidances_.extract(avoidances_.begin()).value();
    if (const auto found = machines_.find(machine); found != machines_.end()) {
      found->second.avoided_by.erase(scheduler);
      refresh(machine, found->second);
    }
  }
  Instant next = promises_.empty() ? Instant::max() : promises_.begin()->second.expires;
  if (!avoidances_.empty()) next = std::min(next, std::get<Instant>(*avoidances_.begin()));
  return next == Instant::max() ? std::nullopt : std::optional(next);
}

void Market::forget_verdicts() {
  for (auto& [key, demand] : classes_) {
    demand.checked_through = 0;
    demand.fits_somewhere.reset();
  }
}

Demand* Market::find_class(const ClassKey& key) {
  const auto found = classes_.find(key);
  return found != classes_.end() ? &found->second : nullptr;
}

void Market::refresh(const NodeName& name, Offer& offer) {
  Resources left = offer.advertised;
  left -= offer.promised;
  set_resources(offer.slot, left);
  open_machines_.erase(std::exchange(offer.revision, ++revision_));
  if (left.cpus > 0) open_machines_[offer.revision] = name;
}

void Market::release_machine(Promise& promise) {
  if (!std::exchange(promise.awaits_machine, false)) return;
  charge(promise.terms.owner, -promise.terms.share.cpus);
  Offer& offer = machines_.at(promise.machine);
  offer.promised -= promise.terms.share;
  refresh(promise.machine, offer);
}

void Market::release_class(Promise& promise) {
  if (!std::exchange(promise.awaits_scheduler, false)) return;
  Demand* demand = find_class({promise.terms.scheduler, promise.terms.job_class});
  if (demand != nullptr && demand->matched > 0) --demand->matched;
}

void Market::charge(const std::string& owner, std::int64_t cores) { owners_[owner].cores += cores; }

void Market::dequeue(const ClassKey& key, const Demand& demand) {
  owners_[demand.owner].queue.erase({demand.order, key});
}

}  // namespace kettle::negotiation
