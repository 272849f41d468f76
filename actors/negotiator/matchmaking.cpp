#include "actors/negotiator/matchmaking.hpp"

#include <algorithm>

#include "actors/negotiator/room.hpp"
#include "actors/negotiator/standing.hpp"

namespace kettle::negotiation {
namespace {

struct Candidate {
  double machine_rank = 0;
  double job_rank = 0;
  std::int64_t cpus_left = 0;
  std::int64_t memory_left = 0;
  Offer* offer = nullptr;
  Revision revision = 0;
  Resources share;

  /// Ordered so that the best is the greatest.
  bool operator<(const Candidate& other) const {
    return std::tie(machine_rank, job_rank, other.cpus_left, other.memory_left, other.offer->name) <
           std::tie(other.machine_rank, other.job_rank, cpus_left, memory_left, offer->name);
  }
};

/// One submitter's progress through their classes in a pass.
class Seeker {
 public:
  Seeker(Market& market, Submitter& submitter, Fitter& fitter)
      : market_(&market), submitter_(&submitter), fitter_(&fitter), next_(submitter.queue.begin()) {}

  /// Ordered so that the next to be served is the greatest.
  bool operator<(const Seeker& other) const {
    return precedes(market_->caps().quotas(), *other.submitter_, *submitter_);
  }

  const Promise* next_match(ClaimId claim) {
    for (; next_ != submitter_->queue.end(); ++next_, candidates_.reset()) {
      Demand& demand = *next_->second;
      if (demand.unmet() == 0 || !lacking(demand, demand.least.cpus, {}).empty()) continue;
      if (const auto best = best_machine(demand))
        return &market_->promise(claim, demand, *best->offer, best->share);
      demand.checked_through = market_->revision();
    }
    return nullptr;
  }

 private:
  [[nodiscard]] Amounts lacking(const Demand& demand, std::int64_t cores,
                                const accounting::Subsets& subsets) const {
    return market_->caps().lacking(market_->caps().draws(demand.claimant, cores, subsets), demand.kept());
  }

  /// Whether the caps allow it there. If not, the class remembers which to watch.
  bool is_allowed(Demand& demand, std::int64_t cores, const Offer& offer) const {
    const Amounts lacked = lacking(demand, cores, offer.subsets);
    for (const auto& [cap, amount] : lacked) {
      double& least = demand.waits_for.try_emplace(cap, amount).first->second;
      least = std::min(least, amount);
    }
    return lacked.empty();
  }

  /// Each machine is judged once for a class, and again only when a match has changed it.
  std::optional<Candidate> best_machine(Demand& demand) {
    if (!candidates_) {
      candidates_.emplace();
      if (market_->caps().lacking(demand.waits_for, demand.kept()).size() < demand.waits_for.size()) {
        demand.waits_for.clear();
        demand.checked_through = 0;
      }
      seen_through_ = demand.checked_through;
    }
    const auto& open = market_->open_machines();
    for (auto machine = open.upper_bound(seen_through_); machine != open.end(); ++machine)
      consider(demand, *machine->second);
    seen_through_ = market_->revision();
    while (!candidates_->empty()) {
      std::pop_heap(candidates_->begin(), candidates_->end());
      Candidate best = std::move(candidates_->back());
      candidates_->pop_back();
      if (best.offer->revision == best.revision && is_allowed(demand, best.share.cpus, *best.offer))
        return best;
    }
    return std::nullopt;
  }

  void consider(Demand& demand, Offer& offer) {
    if (offer.avoided_by.contains(demand.key.scheduler)) return;
    if (!offer.subsets.empty() && !is_allowed(demand, demand.least.cpus, offer)) return;
    auto share = fitter_->now(demand, offer);
    if (!share) return;
    candidates_->push_back({fitter_->machine_rank(demand, offer), fitter_->job_rank(demand, offer),
                            offer.left.cpus, offer.left.memory_mib, &offer, offer.revision,
                            std::move(*share)});
    std::push_heap(candidates_->begin(), candidates_->end());
  }

  Market* market_;
  Submitter* submitter_;
  Fitter* fitter_;
  decltype(Submitter::queue)::const_iterator next_;
  std::optional<std::vector<Candidate>> candidates_;
  Revision seen_through_ = 0;
};

/// A match changes how a whole group stands among others, but within the group only its submitter's place.
/// So each group has a heap.
std::vector<std::vector<Seeker>> seekers_by_group(Market& market, Fitter& fitter) {
  std::vector<std::vector<Seeker>> heaps;
  for (auto& [name, submitter] : market.submitters()) {
    if (submitter.queue.empty()) continue;
    const std::size_t group = submitter.path.empty() ? 0 : submitter.path.back();
    heaps.resize(std::max(heaps.size(), group + 1));
    heaps[group].emplace_back(market, submitter, fitter);
  }
  std::erase_if(heaps, [](const auto& heap) { return heap.empty(); });
  for (std::vector<Seeker>& heap : heaps) std::make_heap(heap.begin(), heap.end());
  return heaps;
}

const Promise* fulfil(Market& market, Fitter& fitter, ReservationId id, const Reservation& reservation,
                      ClaimId claim) {
  Demand& demand = *reservation.demand;
  Offer& offer = *reservation.offer;
  const Resources room = unpromised(offer);
  if (demand.unmet() == 0 || !covers(room, reservation.share) ||
      offer.avoided_by.contains(demand.key.scheduler))
    return nullptr;
  const auto share = fitter.given(demand, offer, room);
  if (!share ||
      !market.caps().lacking(market.charge_for(demand, offer, *share).draws, Caps::Kept::ignored).empty())
    return nullptr;
  // The next of its jobs has waited as long.
  demand.search.tried_to_reserve = false;
  return &market.promise(claim, demand, offer, *share, id);
}

}  // namespace

std::vector<const Promise*> match(Market& market, ClaimId& last_claim,
                                  const classad::Environment& environment) {
  Fitter fitter(environment, 0);
  std::vector<const Promise*> matches;
  const auto record = [&](const Promise* made) {
    if (made != nullptr) last_claim = matches.emplace_back(made)->claim;
    return made != nullptr;
  };
  for (auto next = market.reservations().begin(); next != market.reservations().end();) {
    const auto reservation = next++;
    record(fulfil(market, fitter, reservation->first, reservation->second, last_claim.next()));
  }
  if (market.open_machines().empty()) return matches;

  auto heaps = seekers_by_group(market, fitter);
  while (!heaps.empty() && !market.open_machines().empty()) {
    const auto heap = std::max_element(heaps.begin(), heaps.end(), [](const auto& left, const auto& right) {
      return left.front() < right.front();
    });
    std::pop_heap(heap->begin(), heap->end());
    if (record(heap->back().next_match(last_claim.next()))) {
      std::push_heap(heap->begin(), heap->end());
      continue;
    }
    heap->pop_back();
    if (heap->empty()) heaps.erase(heap);
  }
  return matches;
}

}  // namespace kettle::negotiation
