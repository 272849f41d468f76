#include "actors/machine/machine.hpp"

#include "actors/machine/attributes.hpp"
#include "messages/node.hpp"
#include "messages/scheduler.hpp"
#include "runtime/log.hpp"

namespace kettle {
namespace {

/// Which job a slot runs matters only to people, so short jobs are not each reported.
constexpr Duration activity_interval = std::chrono::milliseconds(200);

/// Often enough that a job which is cut off still has nearly the whole of a long lease.
Duration renewal_interval(Duration lease) { return std::min<Duration>(lease / 4, std::chrono::seconds(30)); }

}  // namespace

Machine::Machine(MachineSetup setup)
    : policy_(std::make_shared<const SlotPolicy>(std::move(setup.policy))),
      ledger_(policy_->machine, setup.total, with_policy(std::move(setup.description), policy_->rules),
              std::move(setup.devices), setup.started_at),
      lookout_(policy_->rules, ledger_, setup.readings, setup.started_at),
      sessions_(policy_->machine, std::move(setup.manager), setup.last_session) {}

void Machine::handle(Context& context, ManagerReached manager) {
  manager_ = manager.link;
  strays_.seek(context, manager.link);
  context.send(Proxy<CollectorProtocol>{manager.link}, ledger_.take_advertisement(true, context.now().wall));
}

void Machine::handle(Context& context, MachineListed /*listed*/) {
  context.send(Proxy<NodeProtocol>{}, MachineReady{});
}

void Machine::handle(Context& context, const Introduction& introduction) {
  sessions_.open(context, introduction, strays_);
  if (finishing_) report_unfinished(context);
}

void Machine::handle(Context& context, const LinkOpened& opened) { sessions_.link_opened(context, opened); }

void Machine::handle(Context& context, const DialFailed& failure) {
  lose(context, sessions_.dial_failed(context, failure));
}

void Machine::handle(Context& context, LinkClosed closed) {
  if (manager_ == closed.link) manager_.reset();
  lose(context, sessions_.link_closed(context, closed.link));
}

void Machine::handle(Context& context, const RequestClaim& request) {
  Sessions::Session* session = sessions_.of_sender(context);
  if (session == nullptr || ledger_.claims().contains(request.claim)) return;
  const auto scheduler = context.origin().as<SchedulerProtocol>();
  context.wake_soon();

  const UnixSeconds now = context.now().wall;
  classad::Ad offered = lookout_.offer(ledger_, now);
  const auto share =
      health_.turns_away(request.owner) ? std::nullopt : fit(request.class_ad, offered, {.now = now});
  if (!share) {
    rules_.check(context, PolicyRule::start, offered, &request.class_ad);
    // The match may have been made with an ad that is out of date.
    ledger_.show(lookout_.conditions(ledger_), now);
    ledger_.refuse(request.claim);
    return context.send(scheduler, ClaimRefused{request.claim, reason_to_refuse(request.owner)});
  }
  const Duration lease = std::chrono::milliseconds(request.lease_ms);
  session->lease = std::min(session->lease.value_or(lease), lease);
  session->renew_at =
      std::min(session->renew_at.value_or(Instant::max()), context.now().steady + renewal_interval(lease));

  const double rank = rules_.number(context, PolicyRule::rank, offered, &request.class_ad);
  Ledger::Entry& entry = ledger_.carve(
      {request.claim, session->scheduler, request.job_class, request.owner, *share, request.claimant, rank},
      request.class_ad, now);
  health_.claim_granted(context, entry.terms);
  const Conditions conditions = lookout_.conditions(ledger_);
  describe_claimed(entry.ad, conditions, share->cpus, now);
  entry.slot = context.spawn<SlotProtocol>(SlotSetup{
      policy_, request.claim, session->scheduler, entry.number, *session->control, *session->transfers,
      entry.ad, std::move(offered), lease, context.now().steady + lease, conditions});
  context.send(scheduler, ClaimGranted{request.claim, entry.slot.instance, entry.ad});
}

std::string Machine::reason_to_refuse(const std::string& owner) const {
  if (stopping_ || finishing_) return "it is going down";
  if (health_.turns_away(owner)) return "it is set aside";
  return ledger_.is_closed() ? "it is draining" : "the job does not fit, or its policy refuses it";
}

void Machine::handle(Context& context, const PreemptClaim& preempt) const {
  const auto found = ledger_.claims().find(preempt.claim);
  if (found != ledger_.claims().end())
    context.send(found->second.slot, PreemptSlot{preempt.reason, preempt.called_off});
}

void Machine::handle(Context& context, ReleaseClaim release) {
  const Sessions::Session* session = sessions_.of_sender(context);
  const auto found = ledger_.claims().find(release.claim);
  if (session != nullptr && found != ledger_.claims().end() &&
      found->second.terms.scheduler == session->scheduler) {
    context.send(found->second.slot, CloseSlot{});
  }
}

void Machine::handle(Context& context, LeaseRenewed renewed) {
  const Sessions::Session* session = sessions_.of_sender(context);
  if (session == nullptr) return;
  // Counted from the asking, the lease ends here before the scheduler can believe that it has.
  const Instant asked_at = std::min(Instant(Duration(renewed.asked_at)), context.now().steady);
  for (const auto slot : slots_of(session->scheduler)) context.send(slot, ExtendClaim{asked_at});
}

void Machine::handle(Context& context, Chirp chirp) const {
  for (const auto& [claim, entry] : ledger_.claims()) {
    if (entry.slot.instance == chirp.slot)
      return context.forward(entry.slot, context.origin(), std::move(chirp));
  }
  context.reply(ChirpRelay::not_running());
}

void Machine::handle(Context& context, const SlotActivity& activity) {
  ledger_.set_activity(activity.claim, activity.occupation);
  if (activity.job_worked) health_.job_worked(ledger_.claims().at(activity.claim).terms);
  // The ad should show what the policy saw when it acted.
  if (activity.occupation.activity > Activity::busy)
    ledger_.show(lookout_.conditions(ledger_), context.now().wall);
  context.wake_at(next_activity_report_);
}

void Machine::handle(Context& context, const SlotFailed& failed) {
  const auto rest = health_.job_failed(context, ledger_.claims().at(failed.claim).terms, failed.fault);
  if (!rest) return;
  for (const auto& [claim, entry] : ledger_.claims()) {
    if (rest->covers(entry.terms.owner)) context.send(entry.slot, SealSlot{"its machine is set aside"});
  }
  context.wake_soon();
}

void Machine::handle(Context& /*context*/, RuleFailed failed) {
  if (logged_rules_.insert(failed.rule).second)
    log::warning("{}", describe_failure(policy_->rules, failed.rule));
}

void Machine::handle(Context& context, const Readings& readings) {
  lookout_.take(context, ledger_, readings);
  wake(context);
}

void Machine::handle(Context& context, SlotDetached detached) {
  strays_.handle(std::move(detached));
  context.wake_soon();
}

void Machine::handle(Context& context, SlotClosed closed) {
  strays_.forget(closed.claim);
  health_.claim_closed(closed.claim);
  ledger_.free(closed.claim, context.now().wall);
  resume_if_drained(context);
  if (stopping_ && ledger_.claims().empty()) context.send(Proxy<NodeProtocol>{}, RoleStopped{});
  context.wake_soon();
}

void Machine::wake(Context& context) {
  health_.wake(context);
  if (auto news = health_.take_news()) ledger_.set_aside(std::move(*news), context.now().wall);
  if (finishing_) report_unfinished(context);
  lookout_.wake(context, ledger_);
  advertise(context);
  renew_leases(context);
  if (manager_) strays_.seek(context, *manager_);
}

void Machine::advertise(Context& context) {
  if (!ledger_.has_news()) {
    if (!ledger_.has_activity()) return;
    if (context.now().steady < next_activity_report_) return context.wake_at(next_activity_report_);
    next_activity_report_ = context.now().steady + activity_interval;
  }
  AdvertiseMachine update = ledger_.take_advertisement(false, context.now().wall);
  if (manager_) context.send(Proxy<CollectorProtocol>{*manager_}, std::move(update));
}

void Machine::renew_leases(Context& context) {
  const Instant now = context.now().steady;
  for (auto& [name, session] : sessions_.all()) {
    if (session.renew_at && *session.renew_at <= now) {
      session.renew_at.reset();
      if (slots_of(name).empty()) continue;
      session.renew_at = now + renewal_interval(session.lease.value());
      context.send(Proxy<SchedulerProtocol>{session.control.value()},
                   RenewLease{now.time_since_epoch().count()});
    }
    if (session.renew_at) context.wake_at(*session.renew_at);
  }
}

std::vector<Proxy<SlotProtocol>> Machine::slots_of(const NodeName& scheduler) const {
  std::vector<Proxy<SlotProtocol>> slots;
  for (const auto& [claim, entry] : ledger_.claims()) {
    if (entry.terms.scheduler == scheduler) slots.push_back(entry.slot);
  }
  return slots;
}

void Machine::lose(Context& context, const std::optional<NodeName>& scheduler) {
  if (!scheduler) return;
  strays_.detach(context, *scheduler);
  if (stopping_) strays_.close_all(context);
}

}  // namespace kettle
