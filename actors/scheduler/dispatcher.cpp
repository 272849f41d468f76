#include "actors/scheduler/dispatcher.hpp"

#include <algorithm>

#include "actors/job/job.hpp"
#include "config/submit/job_text.hpp"
#include "messages/machine.hpp"

namespace kettle::scheduling {
namespace {

/// Enough for the shortest jobs to cover a commit, and the sync of their outputs.
constexpr std::size_t deepest = 32;
/// For a longer job, waiting on a commit costs too little to be worth holding other jobs back.
constexpr Duration short_job = std::chrono::milliseconds(100);

Result<classad::Ad> ad_to_run(const QueuedJobs& job, const classad::Ad& slot, UnixSeconds now) {
  auto ad = job.cluster->make_job(job.range.first);
  if (!ad) return ad;
  ad->update(job.state->changes);
  return submit::substitute_match(std::move(*ad), slot, now);
}

}  // namespace

void Dispatcher::add(Grant grant) {
  const ClaimId id = grant.claim;
  claims_.emplace(id, Claim{std::move(grant)});
  to_refill_.insert(id);
}

void Dispatcher::retire(Context& context, ClaimId id) {
  const auto found = claims_.find(id);
  if (found == claims_.end() || std::exchange(found->second.retiring, true)) return;
  // With one attempt, the claim is doing what it was matched for, and may finish.
  if (found->second.attempts.size() > 1) recall_all(context, found->second);
  to_refill_.insert(id);
}

void Dispatcher::retire_all(Context& context) {
  for (const auto& [id, claim] : claims_) retire(context, id);
}

std::vector<JobId> Dispatcher::lose(Context& context, const NodeName& machine) {
  std::vector<JobId> unsettled;
  std::erase_if(claims_, [&](const auto& entry) {
    const Claim& claim = entry.second;
    if (claim.machine != machine) return false;
    for (const JobId job : claim.attempts) {
      if (const auto actor = attempts_.extract(job).mapped().actor) context.send(*actor, SlotLost{});
      unsettled.push_back(job);
    }
    queue_.classes().release(claim.job_class);
    to_refill_.erase(claim.claim);
    return true;
  });
  return unsettled;
}

void Dispatcher::handle(Context& context, const AttemptRunning& running) {
  const Attempt* attempt = find(running.job, running.attempt);
  if (attempt == nullptr || attempt->abandoned) return;
  lifecycle_.start(queue_.find(running.job).value(), running, context.now().wall);
}

void Dispatcher::handle(Context& context, const AttemptOver& over) {
  const Attempt* attempt = find(over.job, over.attempt);
  if (attempt == nullptr) return;
  const QueuedJobs job = queue_.find(over.job).value();
  if (attempt->abandoned) {
    lifecycle_.write_off(job, {}, context.now().wall);
  } else {
    lifecycle_.conclude(job, over, context.now().wall);
  }

  Claim& claim = claims_.at(attempt->claim);
  forget(over.job);
  claim.depth = over.ran_for && *over.ran_for < short_job ? std::min(2 * claim.depth, deepest) : 1;
  if (!over.claim_spent) return;
  if (std::holds_alternative<std::monostate>(over.verdict)) refusers_.insert(claim.machine);
  // One that is left may wait for a turn that will never come.
  claim.retiring = true;
  recall_all(context, claim);
}

void Dispatcher::abandon(Context& context, JobId job) {
  const auto found = attempts_.find(job);
  if (found == attempts_.end() || std::exchange(found->second.abandoned, true)) return;
  if (found->second.actor) context.send(*found->second.actor, AbandonAttempt{});
}

void Dispatcher::edited(Context& context, JobId job, const classad::Ad& attributes) {
  if (const auto actor = actor_of(job)) context.send(*actor, EditJobs{attributes});
  if (attempts_.contains(job)) recall(context, job);
}

std::optional<Proxy<JobProtocol>> Dispatcher::actor_of(JobId job) const {
  const auto found = attempts_.find(job);
  return found != attempts_.end() ? found->second.actor : std::nullopt;
}

bool Dispatcher::has_claims_on(const NodeName& machine) const {
  return std::ranges::any_of(claims_, [&](const auto& entry) { return entry.second.machine == machine; });
}

void Dispatcher::refill(Context& context) {
  if (const std::set<ClassId> outranking = queue_.classes().take_outranking(); !outranking.empty()) {
    for (const auto& [id, claim] : claims_) {
      if (claim.attempts.size() > 1 && outranking.contains(claim.job_class)) recall_all(context, claim);
    }
  }
  const std::set<ClaimId> ids = std::exchange(to_refill_, {});
  // Every claim gets one job before any gets a second.
  for (const ClaimId id : ids) {
    if (Claim& claim = claims_.at(id); claim.attempts.empty()) reserve_next(context, claim);
  }
  for (const ClaimId id : ids) {
    Claim& claim = claims_.at(id);
    while (claim.attempts.size() < claim.depth && reserve_next(context, claim)) {
    }
    if (!claim.attempts.empty()) continue;
    context.send(Proxy<MachineProtocol>{claim.links.control}, ReleaseClaim{id});
    queue_.classes().release(claim.job_class);
    claims_.erase(id);
  }
}

/// False if the claim is to have no job just now.
bool Dispatcher::reserve_next(Context& context, Claim& claim) {
  const auto id = claim.retiring ? std::nullopt : queue_.classes().first_job(claim.job_class);
  if (!id) return false;
  const QueuedJobs job = queue_.find(*id).value();
  auto ad = ad_to_run(job, *claim.slot_ad, context.now().wall);
  if (!ad) {
    lifecycle_.hold(job, {HoldCode::unspecified, 0, ad.error().message}, context.now().wall);
    return false;
  }
  const AttemptNumber number = lifecycle_.reserve(job, claim.machine);
  attempts_[*id] = {number, claim.claim};
  claim.attempts.insert(*id);
  journal_.after_commit([this, id = *id, number, ad = std::move(*ad)](Context& later) mutable {
    launch(later, id, number, std::move(ad));
  });
  return true;
}

void Dispatcher::launch(Context& context, JobId id, AttemptNumber number, classad::Ad ad) {
  Attempt* attempt = find(id, number);
  if (attempt == nullptr) return;
  const QueuedJobs job = queue_.find(id).value();
  if (attempt->abandoned || attempt->recalled) {
    lifecycle_.write_off(job, {}, context.now().wall);
    return forget(id);
  }
  Claim& claim = claims_.at(attempt->claim);
  RunAttempt order{std::exchange(claim.next_turn, claim.next_turn.next()),
                   id,
                   number,
                   std::move(ad),
                   job.cluster->facts().owner,
                   file_system_domain_};
  attempt->actor = context.spawn<JobProtocol>(JobSetup{std::move(order),
                                                       claim.machine,
                                                       {claim.links.control, claim.slot},
                                                       claim.slot_ad,
                                                       claim.links.transfers});
}

void Dispatcher::recall(Context& context, JobId job) {
  Attempt& attempt = attempts_.at(job);
  if (!std::exchange(attempt.recalled, true) && attempt.actor) context.send(*attempt.actor, RecallAttempt{});
}

void Dispatcher::recall_all(Context& context, const Claim& claim) {
  for (const JobId job : claim.attempts) recall(context, job);
}

Dispatcher::Attempt* Dispatcher::find(JobId job, AttemptNumber number) {
  const auto found = attempts_.find(job);
  return found != attempts_.end() && found->second.number == number ? &found->second : nullptr;
}

void Dispatcher::forget(JobId job) {
  const ClaimId claim = attempts_.extract(job).mapped().claim;
  claims_.at(claim).attempts.erase(job);
  to_refill_.insert(claim);
}

}  // namespace kettle::scheduling
