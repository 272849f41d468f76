#include "actors/machine/machine.hpp"

#include "actors/machine/attributes.hpp"
#include "messages/node.hpp"
#include "messages/scheduler.hpp"
#include "messages/text.hpp"
#include "runtime/log.hpp"

namespace kettle {
namespace {

/// Which job a slot runs matters only to people, so short jobs are not each reported.
constexpr Duration activity_interval = std::chrono::milliseconds(200);
constexpr int renewals_per_lease = 4;
constexpr std::size_t longest_drain_reason = 4096;

std::optional<Error> objection_to(const Drain& drain) {
  if (drain.manner > DrainManner::fast)
    return Error{ErrorCode::unsupported, "this version of Kettle cannot drain in that manner"};
  if (drain.reason.size() > longest_drain_reason)
    return Error{ErrorCode::invalid_input,
                 fmt::format("a reason may have at most {} bytes", longest_drain_reason)};
  return std::nullopt;
}

}  // namespace

Machine::Machine(MachineSetup setup)
    : policy_(std::make_shared<const SlotPolicy>(std::move(setup.policy))),
      ledger_(policy_->machine, setup.total, with_policy(std::move(setup.description), policy_->rules),
              std::move(setup.devices), setup.started_at),
      lookout_(policy_->rules, ledger_, setup.readings, setup.started_at),
      sessions_(policy_->machine, std::move(setup.manager), setup.last_session) {}

void Machine::handle(Context& context, ManagerReached manager) {
  manager_ = manager.link;
  context.send(Proxy<CollectorProtocol>{manager.link}, ledger_.take_advertisement(true, context.now().wall));
}

void Machine::handle(Context& context, MachineListed /*listed*/) {
  context.send(Proxy<NodeProtocol>{}, MachineReady{});
}

void Machine::handle(Context& context, const Introduction& introduction) {
  // Attaching vouches that none of that scheduler's jobs is still running here.
  if (slots_of(introduction.scheduler).empty()) sessions_.open(context, introduction);
}

void Machine::handle(Context& context, const LinkOpened& opened) { sessions_.link_opened(context, opened); }

void Machine::handle(Context& context, const DialFailed& failure) {
  close_slots_of(context, sessions_.dial_failed(context, failure));
}

void Machine::handle(Context& context, LinkClosed closed) {
  if (manager_ == closed.link) manager_.reset();
  close_slots_of(context, sessions_.link_closed(context, closed.link));
}

void Machine::handle(Context& context, const RequestClaim& request) {
  Sessions::Session* session = sessions_.of_sender(context);
  if (session == nullptr || ledger_.claims().contains(request.claim)) return;
  const auto scheduler = context.origin().as<SchedulerProtocol>();
  context.wake_soon();

  const UnixSeconds now = context.now().wall;
  classad::Ad offered = lookout_.offer(ledger_, now);
  const auto share = fit(request.class_ad, offered, {.now = now});
  if (!share) {
    rules_.check(context, PolicyRule::start, offered, &request.class_ad);
    // The match may have been made with an ad that is out of date.
    ledger_.show(lookout_.conditions(ledger_), now);
    ledger_.refuse(request.claim);
    return context.send(scheduler, ClaimRefused{request.claim, reason_to_refuse()});
  }
  session->lease = std::chrono::milliseconds(request.lease_ms);
  if (!session->renew_at) session->renew_at = context.now().steady + session->lease / renewals_per_lease;

  const double rank = rules_.number(context, PolicyRule::rank, offered, &request.class_ad);
  Ledger::Entry& entry = ledger_.carve(
      {request.claim, session->scheduler, request.job_class, request.owner, *share, request.claimant, rank},
      request.class_ad, now);
  const Conditions conditions = lookout_.conditions(ledger_);
  describe_claimed(entry.ad, conditions, share->cpus, now);
  entry.slot = context.spawn<SlotProtocol>(SlotSetup{
      policy_, request.claim, session->scheduler, entry.number, *session->control, *session->transfers,
      entry.ad, std::move(offered), context.now().steady + session->lease, conditions});
  context.send(scheduler, ClaimGranted{request.claim, entry.slot.instance, entry.ad});
}

std::string Machine::reason_to_refuse() const {
  if (stopping_) return "it is going down";
  return ledger_.is_closed() ? "it is draining" : "the job does not fit, or its policy refuses it";
}

void Machine::handle(Context& context, const PreemptClaim& preempt) const {
  const auto found = ledger_.claims().find(preempt.claim);
  if (found != ledger_.claims().end())
    context.send(found->second.slot, PreemptSlot{preempt.reason, preempt.called_off});
}

void Machine::handle(Context& context, const Drain& drain) {
  const bool wants_reply = has_any(context.principal().roles, Roles::admin);
  if (auto objection =
          stopping_ ? Error{ErrorCode::unavailable, "the machine is going down"} : objection_to(drain)) {
    return wants_reply ? context.reply(std::move(*objection))
                       : log::warning("not drained: {}", objection->message);
  }
  const std::string reason = printable(drain.reason);
  const std::string because = reason.empty() ? "" : ": " + reason;
  if (drain.manner != DrainManner::cancel) {
    log::info("draining{}", because);
    ledger_.close(reason, context.now().wall);
  } else if (ledger_.is_closed()) {
    log::info("draining is cancelled");
    ledger_.reopen(context.now().wall);
  }
  for (const auto& [claim, entry] : ledger_.claims())
    context.send(entry.slot, DrainSlot{drain.manner, "its machine was drained" + because});
  resumes_when_drained_ = drain.resumes && ledger_.is_closed();
  resume_if_drained(context);
  context.wake_soon();
  if (wants_reply) context.reply(DrainTaken{policy_->machine});
}

void Machine::resume_if_drained(Context& context) {
  if (!ledger_.claims().empty() || !std::exchange(resumes_when_drained_, false)) return;
  log::info("drained, and taking jobs again");
  ledger_.reopen(context.now().wall);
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
  for (const auto slot : slots_of(session->scheduler))
    context.send(slot, ExtendClaim{asked_at + session->lease});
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
  // The ad should show what the policy saw when it acted.
  if (activity.occupation.activity > Activity::busy)
    ledger_.show(lookout_.conditions(ledger_), context.now().wall);
  context.wake_at(next_activity_report_);
}

void Machine::handle(Context& /*context*/, RuleFailed failed) {
  if (logged_rules_.insert(failed.rule).second)
    log::warning("{}", describe_failure(policy_->rules, failed.rule));
}

void Machine::handle(Context& context, const Readings& readings) {
  lookout_.take(context, ledger_, readings);
  wake(context);
}

void Machine::handle(Context& context, SlotClosed closed) {
  ledger_.free(closed.claim, context.now().wall);
  resume_if_drained(context);
  if (stopping_ && ledger_.claims().empty()) context.send(Proxy<NodeProtocol>{}, RoleStopped{});
  context.wake_soon();
}

/// Slots close when their schedulers release them, which shows that the evictions have been heard of.
void Machine::handle(Context& context, StopRole /*stop*/) {
  stopping_ = true;
  resumes_when_drained_ = false;
  ledger_.close("its node is going down", context.now().wall);
  context.wake_soon();
  for (const auto& [claim, entry] : ledger_.claims()) context.send(entry.slot, VacateSlot{});
  if (ledger_.claims().empty()) context.send(Proxy<NodeProtocol>{}, RoleStopped{});
}

void Machine::wake(Context& context) {
  lookout_.wake(context, ledger_);
  advertise(context);
  renew_leases(context);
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
      session.renew_at = now + session.lease / renewals_per_lease;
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

void Machine::close_slots_of(Context& context, const std::optional<NodeName>& scheduler) const {
  if (!scheduler) return;
  for (const auto slot : slots_of(*scheduler)) context.send(slot, CloseSlot{});
}

}  // namespace kettle
