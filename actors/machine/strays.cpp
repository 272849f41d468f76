#include "actors/machine/strays.hpp"

#include <set>

#include "messages/classad/packing.hpp"
#include "messages/frame.hpp"
#include "messages/negotiator.hpp"

namespace kettle {
namespace {

/// A scheduler that misses a job asks for its machine sooner. This is for one that does not know to.
constexpr Duration search_interval = std::chrono::seconds(2);
/// One frame must list all that is kept for a scheduler.
constexpr std::size_t most_listed_bytes = max_frame_bytes / 4 * 3;

std::size_t bytes_to_list(const Ledger::Entry& entry) {
  constexpr std::size_t for_attempts = 1024;
  std::string ad;
  classad::pack(entry.ad, ad);
  return ad.size() + for_attempts;
}

}  // namespace

void Strays::detach(Context& context, const NodeName& scheduler) {
  std::size_t listed_bytes = 0;
  for (const auto& [claim, entry] : ledger_.claims()) {
    if (entry.terms.scheduler != scheduler) continue;
    listed_bytes += bytes_to_list(entry);
    if (listed_bytes > most_listed_bytes) {
      context.send(entry.slot, CloseSlot{});
      continue;
    }
    strays_[claim].reset();
    context.send(entry.slot, DetachSlot{});
  }
}

void Strays::handle(SlotDetached detached) {
  if (const auto found = strays_.find(detached.claim); found != strays_.end())
    found->second = std::move(detached);
}

void Strays::close(Context& context, ClaimId claim) {
  if (strays_.erase(claim) > 0) context.send(ledger_.claims().at(claim).slot, CloseSlot{});
}

void Strays::close_all(Context& context) {
  while (!strays_.empty()) close(context, strays_.begin()->first);
}

std::optional<Strays::Handover> Strays::hand_over(const NodeName& scheduler) {
  Handover handover;
  for (const auto& [claim, entry] : ledger_.claims()) {
    if (entry.terms.scheduler != scheduler) continue;
    const auto stray = strays_.find(claim);
    if (stray == strays_.end() || !stray->second) return std::nullopt;
    const SlotDetached& keeps = *stray->second;
    handover.claims.push_back({claim, entry.slot.instance, entry.ad, keeps.attempts});
    handover.lease = std::min(handover.lease.value_or(keeps.lease), keeps.lease);
  }
  for (const HeldClaim& held : handover.claims) strays_.erase(held.claim);
  return handover;
}

void Strays::seek(Context& context, LinkId manager) {
  if (strays_.empty()) return;
  if (next_search_ <= context.now().steady) {
    next_search_ = context.now().steady + search_interval;
    std::set<NodeName> schedulers;
    for (const auto& [claim, stray] : strays_) schedulers.insert(ledger_.claims().at(claim).terms.scheduler);
    for (const NodeName& scheduler : schedulers)
      context.send(Proxy<NegotiatorProtocol>{manager}, SeekScheduler{scheduler});
  }
  context.wake_at(next_search_);
}

}  // namespace kettle
