#include "actors/scheduler/dispatcher.hpp"

#include <algorithm>

#include "actors/job/job.hpp"
#include "config/submit/job_text.hpp"
#include "messages/machine.hpp"

namespace kettle::scheduling {
namespace {

/// Enough for the shortest jobs to cover a commit, and the sync of their outputs.
constexpr std::size_t deepest = 32;
/// A slot whose outputs leave more slowly than it makes them must wait, or its disk would fill.
constexpr std::size_t most_finishing = 2;

Result<classad::Ad> ad_to_run(const QueuedJobs& job, const classad::Ad& changes, const classad::Ad& slot,
                              UnixSeconds now) {
  auto ad = job.cluster->make_job(job.range.first);
  if (!ad) return ad;
  ad->update(changes);
  return submit::substitute_match(std::move(*ad), slot, now);
}

/// An attempt gets a new job actor when it is adopted, and the old one's last words may still be on their
/// way.
bool is_sender(const Context& context, const std::optional<Proxy<JobProtocol>>& actor) {
  return actor == context.origin().as<JobProtocol>();
}

}  // namespace

Error out_of_reach(JobId job, const NodeName& machine) {
  return {ErrorCode::not_found,
          "job " + to_string(job) + " is on " + machine.value + ", which is out of reach"};
}

void Dispatcher::add(Grant grant) {
  const ClaimKey key{grant.claim, grant.links.control};
  if (claims_.contains(key)) return queue_.classes().release(grant.job_class);
  add_limits(limits_held_, grant.limits, 1);
  claims_.emplace(key, Claim{std::move(grant)});
  to_refill_.insert(key);
}

void Dispatcher::adopt(Context& context, const NodeName& machine, WorkerLinks links, HeldClaim held,
                       std::set<JobId>& awaited) {
  add({held.claim,
       {},
       machine,
       links,
       held.slot,
       std::make_shared<const classad::Ad>(std::move(held.slot_ad))});
  Claim& claim = claims_.at({held.claim, links.control});
  claim.retiring = true;
  for (const auto& [turn, id, number] : held.attempts) {
    if (!awaited.contains(id) || queue_.find(id).value().state->attempt != number) {
      claim.settled.push_back(turn);
      continue;
    }
    awaited.erase(id);
    lifecycle_.reconnect(queue_.find(id).value(), context.now().wall);
    const QueuedJobs job = queue_.find(id).value();
    claim.attempts.insert(id);
    attempts_[id] = {.number = number, .claim = claim.key(), .suspended = job.status == JobStatus::suspended};
    // An edit may have left an ad that cannot be filled in, which is no reason to lose the run.
    const auto ad_with = [&](const classad::Ad& changes) {
      return ad_to_run(job, changes, *claim.slot_ad, context.now().wall).value_or(job.ad());
    };
    classad::Ad ad = ad_with(job.state->changes);
    if (claim.limits.empty())
      add_limits(limits_held_, claim.limits = limits_of(ad).value_or(LimitAmounts{}), 1);
    classad::Ad sent = job.state->changes_before_edits ? ad_with(*job.state->changes_before_edits) : ad;
    spawn_actor(context, job, turn, std::move(sent), std::move(ad));
    if (job.state->attempt_abandoned)
      abandon(context, id, job.status == JobStatus::removed ? StopCause::remove : StopCause::hold);
  }
}

void Dispatcher::revoke(Context& context, ClaimId id) {
  for (auto found = claims_.lower_bound({id, {}}); found != claims_.end() && found->first.first == id;
       ++found) {
    Claim& claim = found->second;
    claim.revoked = true;
    // With one attempt, the claim is doing what it was matched for, and may finish.
    if (claim.attempts.size() > 1) recall_all(context, claim);
  }
}

void Dispatcher::retire_all(Context& context) {
  for (auto& [id, claim] : claims_) {
    claim.retiring = true;
    recall_all(context, claim);
  }
}

std::vector<JobId> Dispatcher::lose(Context& context, const NodeName& machine) {
  std::vector<JobId> unsettled;
  std::erase_if(claims_, [&](const auto& entry) {
    const Claim& claim = entry.second;
    if (claim.machine != machine) return false;
    for (const JobId job : claim.attempts) {
      const Attempt attempt = std::move(attempts_.extract(job).mapped());
      if (attempt.actor) context.send(*attempt.actor, SlotLost{});
      for (const Origin& asker : attempt.tail_askers) context.reply_to(asker, out_of_reach(job, machine));
      unsettled.push_back(job);
    }
    queue_.classes().release(claim.job_class);
    add_limits(limits_held_, claim.limits, -1);
    to_refill_.erase(claim.key());
    return true;
  });
  return unsettled;
}

void Dispatcher::handle(Context& context, const AttemptProgressed& progress) {
  const Attempt* attempt = find(progress.job, progress.attempt);
  if (attempt == nullptr || !is_sender(context, attempt->actor)) return;
  const QueuedJobs job = queue_.find(progress.job).value();
  if (!attempt->abandoned) {
    lifecycle_.progress(job, progress, context.now().wall);
  } else if (progress.is_checkpoint) {
    lifecycle_.edit(job, progress.changes);
  }
  if (!progress.is_checkpoint) return;
  journal_.after_commit(
      [actor = *attempt->actor](Context& later) { later.send(actor, ProgressCommitted{}); });
}

void Dispatcher::handle(Context& context, const HoldAttempt& request) {
  const Attempt* attempt = find(request.job, request.attempt);
  if (attempt == nullptr || attempt->abandoned) return;
  abandon(context, request.job, StopCause::hold);
  lifecycle_.hold(queue_.find(request.job).value(), request.hold, context.now().wall);
}

void Dispatcher::handle(const SlotFreed& freed) {
  Attempt* attempt = find(freed.job, freed.attempt);
  if (attempt == nullptr) return;
  Claim& claim = claims_.at(attempt->claim);
  if (attempt->finishing || claim.finishing == most_finishing) return;
  attempt->finishing = true;
  ++claim.finishing;
  claim.depth = 1;
  to_refill_.insert(claim.key());
}

void Dispatcher::handle(Context& context, const AttemptOver& over) {
  const Attempt* attempt = find(over.job, over.attempt);
  if (attempt == nullptr || !is_sender(context, attempt->actor)) return;
  const QueuedJobs job = queue_.find(over.job).value();
  if (attempt->abandoned) {
    lifecycle_.write_off(job, {}, context.now().wall);
  } else {
    lifecycle_.conclude(job, over, context.now().wall);
  }

  Claim& claim = claims_.at(attempt->claim);
  forget(context, over.job);
  claim.depth = over.was_short ? std::min(2 * claim.depth, deepest) : 1;
  if (!over.claim_spent) return;
  if (std::holds_alternative<std::monostate>(over.verdict)) refusers_.insert(claim.machine);
  // One that is left may wait for a turn that will never come.
  claim.retiring = true;
  recall_all(context, claim);
}

void Dispatcher::abandon(Context& context, JobId job, StopCause cause) {
  const auto found = attempts_.find(job);
  if (found == attempts_.end()) return;
  found->second.abandoned = true;
  if (found->second.actor) context.send(*found->second.actor, EndAttempt{cause});
}

bool Dispatcher::vacate(Context& context, const QueuedJobs& job, const EndAttempt& order) {
  Attempt* attempt = find_started(job);
  if (attempt == nullptr) return false;
  if (attempt->vacated != order.cause && attempt->vacated != StopCause::kill) {
    attempt->vacated = order.cause;
    context.send(*attempt->actor, order);
  }
  return true;
}

bool Dispatcher::suspend(Context& context, const QueuedJobs& job, bool suspended) {
  Attempt* attempt = find_started(job);
  if (attempt == nullptr || attempt->vacated) return false;
  if (attempt->suspended == suspended && (job.status == JobStatus::suspended) == suspended) return false;
  attempt->suspended = suspended;
  context.send(*attempt->actor, SuspendAttempt{suspended});
  return true;
}

void Dispatcher::edited(Context& context, JobId job, const classad::Ad& attributes) {
  const auto found = attempts_.find(job);
  if (found == attempts_.end()) return;
  if (found->second.actor) context.send(*found->second.actor, EditJobs{attributes});
  recall(context, job);
}

void Dispatcher::tail(Context& context, const TailJob& request) {
  Attempt* attempt = find_started(queue_.find(request.job).value());
  if (attempt == nullptr) return turn_away(context, {context.origin()}, request.job);
  attempt->tail_askers.push_back(context.origin());
  context.send(*attempt->actor, request);
}

void Dispatcher::handle(Context& context, TailAnswered answered) {
  Attempt* attempt = find(answered.job, answered.attempt);
  if (attempt == nullptr || attempt->tail_askers.empty()) return;
  std::visit([&](auto& answer) { context.reply_to(attempt->tail_askers.front(), std::move(answer)); },
             answered.peeked.answer);
  attempt->tail_askers.erase(attempt->tail_askers.begin());
}

void Dispatcher::turn_away(Context& context, const std::vector<Origin>& tail_askers, JobId job) {
  for (const Origin& asker : tail_askers) {
    context.reply_to(asker, Error{ErrorCode::not_found, "job " + to_string(job) + " is not running"});
  }
}

bool Dispatcher::has_claims_on(const NodeName& machine) const {
  return std::ranges::any_of(claims_, [&](const auto& entry) { return entry.second.machine == machine; });
}

void Dispatcher::for_each_attempt(const std::function<void(JobId, const NodeName&)>& visit) const {
  for (const auto& [job, attempt] : attempts_) visit(job, claims_.at(attempt.claim).machine);
}

std::map<NodeName, std::vector<JobId>> Dispatcher::a_job_of_each_claim_on(
    const std::set<NodeName>& machines) const {
  std::map<NodeName, std::vector<JobId>> jobs;
  for (const auto& [key, claim] : claims_) {
    if (!claim.attempts.empty() && machines.contains(claim.machine))
      jobs[claim.machine].push_back(*claim.attempts.begin());
  }
  return jobs;
}

void Dispatcher::refill(Context& context) {
  if (const std::set<ClassId> outranking = queue_.classes().take_outranking(); !outranking.empty()) {
    for (const auto& [id, claim] : claims_) {
      if (claim.attempts.size() > 1 && outranking.contains(claim.job_class)) recall_all(context, claim);
    }
  }
  const std::set<ClaimKey> ids = std::exchange(to_refill_, {});
  // Every claim gets one job before any gets a second.
  for (const ClaimKey& id : ids) {
    if (Claim& claim = claims_.at(id); claim.in_slot() == 0) reserve_next(context, claim);
  }
  for (const ClaimKey& id : ids) {
    Claim& claim = claims_.at(id);
    while (claim.in_slot() < claim.depth && reserve_next(context, claim)) {
    }
    tell_slot_after_commit(claim);
    if (!claim.attempts.empty()) continue;
    queue_.classes().release(claim.job_class);
    add_limits(limits_held_, claim.limits, -1);
    claims_.erase(id);
  }
}

/// Until the commit, the slot has the only record of how its attempts ended.
void Dispatcher::tell_slot_after_commit(Claim& claim) {
  const LinkId link = claim.links.control;
  if (claim.attempts.empty()) {
    journal_.after_commit([link, id = claim.claim](Context& later) {
      later.send(Proxy<MachineProtocol>{link}, ReleaseClaim{id});
    });
  } else if (!claim.settled.empty()) {
    journal_.after_commit([slot = Proxy<SlotProtocol>{link, claim.slot},
                           turns = std::exchange(claim.settled, {})](Context& later) {
      later.send(slot, SettleAttempts{turns});
    });
  }
}

/// False if the claim is to have no job just now.
bool Dispatcher::reserve_next(Context& context, Claim& claim) {
  if (claim.revoked && claim.has_had_a_job) claim.retiring = true;
  const auto id = claim.retiring ? std::nullopt : queue_.classes().first_job(claim.job_class);
  if (!id) return false;
  const QueuedJobs job = queue_.find(*id).value();
  // One that waits in a slot is blamed along with the job that runs there, which should not happen twice.
  if (!job.state->machines_lost.empty()) {
    if (claim.in_slot() > 0) return false;
    claim.depth = 1;
  }
  auto ad = ad_to_run(job, job.state->changes, *claim.slot_ad, context.now().wall);
  if (!ad) {
    lifecycle_.hold(job, {HoldCode::unspecified, 0, ad.error().message}, context.now().wall);
    return false;
  }
  const AttemptNumber number = lifecycle_.reserve(job, claim.machine, claim.terms);
  attempts_[*id] = {number, claim.key()};
  claim.attempts.insert(*id);
  claim.has_had_a_job = true;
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
    return forget(context, id);
  }
  Claim& claim = claims_.at(attempt->claim);
  spawn_actor(context, job, std::exchange(claim.next_turn, claim.next_turn.next()), std::move(ad), {});
}

void Dispatcher::spawn_actor(Context& context, const QueuedJobs& job, Turn turn, classad::Ad ad,
                             std::optional<classad::Ad> adopted_as) {
  Attempt& attempt = attempts_.at(job.range.front());
  const Claim& claim = claims_.at(attempt.claim);
  RunAttempt order{turn,          job.range.front(),          attempt.number,
                   std::move(ad), job.cluster->facts().owner, file_system_domain_};
  attempt.turn = turn;
  attempt.actor = context.spawn<JobProtocol>(JobSetup{std::move(order),
                                                      claim.machine,
                                                      {claim.links.control, claim.slot},
                                                      claim.slot_ad,
                                                      claim.links.transfers,
                                                      spool_,
                                                      job.state->longest_run_seconds,
                                                      std::move(adopted_as)});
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

Dispatcher::Attempt* Dispatcher::find_started(const QueuedJobs& job) {
  Attempt* attempt = is_started(job.status) ? find(job.range.front(), job.state->attempt) : nullptr;
  return attempt != nullptr && attempt->actor ? attempt : nullptr;
}

const Proxy<JobProtocol>* Dispatcher::actor_of(JobId job, AttemptNumber number) {
  const Attempt* attempt = find(job, number);
  return attempt != nullptr && attempt->actor ? &*attempt->actor : nullptr;
}

void Dispatcher::forget(Context& context, JobId job) {
  const Attempt attempt = std::move(attempts_.extract(job).mapped());
  turn_away(context, attempt.tail_askers, job);
  Claim& claim = claims_.at(attempt.claim);
  claim.attempts.erase(job);
  if (attempt.actor) claim.settled.push_back(attempt.turn);
  if (attempt.finishing) --claim.finishing;
  to_refill_.insert(attempt.claim);
}

}  // namespace kettle::scheduling
