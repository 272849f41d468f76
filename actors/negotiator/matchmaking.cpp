#include "actors/negotiator/matchmaking.hpp"

#include <algorithm>
#include <cmath>

namespace kettle::negotiation {
namespace {

/// How many of an owner's waiting classes may cause revocations. It bounds the work, and later classes
/// lose nothing but promptness: they are matched as claims run out of jobs.
constexpr std::size_t revoking_classes_per_owner = 8;

struct Candidate {
  double rank = 0;
  Resources left;
  NodeName machine;
  Resources share;
  Revision revision = 0;

  /// Ordered so that the best is the greatest.
  bool operator<(const Candidate& other) const {
    return std::tie(rank, other.left.cpus, other.left.memory_mib, other.machine) <
           std::tie(other.rank, left.cpus, left.memory_mib, machine);
  }
};

/// One owner's progress through their classes in a pass.
class Seeker {
 public:
  Seeker(Market& market, const std::string& name, Owner& owner, const classad::Environment& environment)
      : market_(&market),
        name_(&name),
        owner_(&owner),
        environment_(&environment),
        next_(owner.queue.begin()) {}

  /// Ordered so that the next to be served is the greatest.
  bool operator<(const Seeker& other) const {
    return std::tie(other.owner_->cores, other.owner_->last_served) <
           std::tie(owner_->cores, owner_->last_served);
  }

  std::optional<Promise> next_match(ClaimId claim, Instant expires) {
    for (; next_ != owner_->queue.end(); ++next_, candidates_.reset()) {
      const ClassKey& key = next_->second;
      Demand& demand = *market_->find_class(key);
      if (demand.unmet() == 0) continue;
      if (const auto best = best_machine(key, demand)) {
        return Promise{{claim, key.scheduler, key.id, *name_, best->share}, best->machine, expires};
      }
      demand.checked_through = market_->revision();
    }
    return std::nullopt;
  }

 private:
  /// Each machine is judged once for a class, and again only when a match has changed it.
  std::optional<Candidate> best_machine(const ClassKey& key, const Demand& demand) {
    if (!candidates_) {
      candidates_.emplace();
      seen_through_ = demand.checked_through;
    }
    const auto& open = market_->open_machines();
    for (auto machine = open.upper_bound(seen_through_); machine != open.end(); ++machine) {
      consider(key, demand, machine->second);
    }
    seen_through_ = market_->revision();
    while (!candidates_->empty()) {
      std::pop_heap(candidates_->begin(), candidates_->end());
      Candidate best = std::move(candidates_->back());
      candidates_->pop_back();
      if (open.contains(best.revision)) return best;
    }
    return std::nullopt;
  }

  void consider(const ClassKey& key, const Demand& demand, const NodeName& name) {
    const Offer& offer = market_->machines().at(name);
    if (offer.avoided_by.contains(key.scheduler)) return;
    const auto share = fit(demand.ad, offer.slot, *environment_);
    if (!share) return;
    classad::Environment against_slot = *environment_;
    against_slot.target = &offer.slot;
    const double rank = classad::real_of("Rank"_attr, demand.ad, against_slot).value_or(0);
    candidates_->push_back(
        {std::isnan(rank) ? 0 : rank, resources_of(offer.slot), name, *share, offer.revision});
    std::push_heap(candidates_->begin(), candidates_->end());
  }

  Market* market_;
  const std::string* name_;
  Owner* owner_;
  const classad::Environment* environment_;
  std::set<std::pair<JobOrder, ClassKey>>::const_iterator next_;
  std::optional<std::vector<Candidate>> candidates_;
  Revision seen_through_ = 0;
};

bool outranks(Market& market, const Demand& waiting, const ClaimTerms& claim) {
  if (waiting.owner == claim.owner) {
    const Demand* running = market.find_class({claim.scheduler, claim.job_class});
    return running != nullptr && waiting.order < running->order;
  }
  // The margin keeps two owners from trading the odd core back and forth.
  const std::int64_t has = market.owners()[waiting.owner].cores;
  return has == 0 || has + claim.share.cpus < market.owners()[claim.owner].cores;
}

bool fits_somewhere(Market& market, Demand& demand, const classad::Environment& environment) {
  if (!demand.fits_somewhere) {
    demand.fits_somewhere = std::ranges::any_of(market.machines(), [&](const auto& machine) {
      return fit(demand.ad, when_empty(machine.second.slot), environment).has_value();
    });
  }
  return *demand.fits_somewhere;
}

void make_room(Market& market, const Demand& waiting, Offer& offer, const classad::Environment& environment,
               std::vector<ClaimTerms>& revoked) {
  Resources room = resources_of(offer.slot);
  std::vector<Holding*> in_the_way;
  for (auto& [claim, holding] : offer.claims) {
    if (!holding.revoked && !outranks(market, waiting, holding.terms)) continue;
    room += holding.terms.share;
    if (!holding.revoked) in_the_way.push_back(&holding);
  }
  if (in_the_way.empty()) return;
  classad::Ad freed = offer.slot;
  set_resources(freed, room);
  if (!fit(waiting.ad, freed, environment)) return;
  // Any of them may end first, so all are revoked. Those not needed are matched again as they end.
  for (Holding* holding : in_the_way) {
    holding->revoked = true;
    revoked.push_back(holding->terms);
  }
}

}  // namespace

std::vector<Promise> match(Market& market, ClaimId& last_claim, Instant expires,
                           const classad::Environment& environment) {
  std::vector<Seeker> seekers;
  for (auto& [name, owner] : market.owners()) {
    if (!owner.queue.empty()) seekers.emplace_back(market, name, owner, environment);
  }
  std::make_heap(seekers.begin(), seekers.end());

  std::vector<Promise> matches;
  while (!seekers.empty() && !market.open_machines().empty()) {
    std::pop_heap(seekers.begin(), seekers.end());
    if (auto found = seekers.back().next_match(last_claim.next(), expires)) {
      last_claim = found->terms.claim;
      market.promise(matches.emplace_back(std::move(*found)));
      std::push_heap(seekers.begin(), seekers.end());
    } else {
      seekers.pop_back();
    }
  }
  return matches;
}

std::vector<ClaimTerms> revoke(Market& market, const classad::Environment& environment) {
  std::vector<ClaimTerms> revoked;
  for (auto& [name, owner] : market.owners()) {
    std::size_t considered = 0;
    for (const auto& [order, key] : owner.queue) {
      Demand& waiting = *market.find_class(key);
      if (waiting.unmet() == 0 || !fits_somewhere(market, waiting, environment)) continue;
      for (auto& [machine, offer] : market.machines())
        make_room(market, waiting, offer, environment, revoked);
      if (++considered == revoking_classes_per_owner) break;
    }
  }
  return revoked;
}

}  // namespace kettle::negotiation
