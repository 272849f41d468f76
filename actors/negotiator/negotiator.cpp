#include "actors/negotiator/negotiator.hpp"

#include "actors/negotiator/matchmaking.hpp"
#include "config/host_port.hpp"
#include "messages/classad/references.hpp"
#include "messages/machine.hpp"
#include "runtime/link/crypto.hpp"

namespace kettle {
namespace {

using namespace std::chrono_literals;

/// Longer than a scheduler waits for a machine, so it ends only matches whose scheduler has gone.
constexpr Duration promise_time = 30s;
constexpr Duration clock_verdict_time = 2s;
/// Revocation looks at every claim, so a stream of changes must not run it for each.
constexpr Duration revocation_interval = 20ms;

/// A scheduler that listens on every interface is reached where its link to the manager comes from.
std::string reachable_address(const std::string& address, const Principal& scheduler) {
  if (!address.starts_with(':')) return address;
  const auto parsed = parse_host_port("host" + address);
  return parsed ? to_string(HostPort{scheduler.host, parsed->port}) : address;
}

}  // namespace

void Negotiator::handle(Context& context, RegisterScheduler registration) {
  const NodeName& name = context.sender_node(node_);
  const std::string address =
      name == node_ ? "" : reachable_address(registration.address, context.principal());
  schedulers_[name] = {context.origin().as<SchedulerProtocol>(), address,
                       fingerprint_at(context.origin().sender.link, context.principal().fingerprint),
                       std::move(registration.ticket_key.data)};
  ask_for_classes(context, name, schedulers_[name]);
}

void Negotiator::handle(Context& context, UpdateDemand update) {
  if (registration_of_sender(context) == nullptr) return;
  const NodeName& name = context.sender_node(node_);
  if (update.epoch == epoch_) {
    for (ClassDemand& demand : update.classes) market_.update_class(name, std::move(demand));
    for (const ClassId id : update.dropped) market_.remove_class({name, id});
  }
  for (const ClaimId claim : update.settled) market_.settle(name, claim, false);
  for (const ClaimId claim : update.declined) market_.settle(name, claim, true);
  for (const AvoidMachine& avoid : update.avoid) {
    market_.avoid(name, avoid.machine, context.now().steady + std::chrono::milliseconds(avoid.for_ms));
  }
  revocation_due_ = true;
  context.wake_soon();
}

void Negotiator::handle(Context& context, const RequestIntroduction& request) {
  const Registration* scheduler = registration_of_sender(context);
  const auto machine = market_.machines().find(request.machine);
  if (scheduler == nullptr || machine == market_.machines().end()) return;
  context.send(Proxy<MachineProtocol>{machine->second.link},
               Introduction{context.sender_node(node_), scheduler->address, scheduler->fingerprint,
                            sign_ticket(scheduler->ticket_key, request.machine,
                                        fingerprint_at(machine->second.link, machine->second.fingerprint),
                                        request.expires)});
}

void Negotiator::handle(Context& context, const MachineChanged& change) {
  if (change.fresh) note_what_machine_reads(context, change.unclaimed);
  market_.update_machine(change);
  revocation_due_ = true;
  context.wake_soon();
}

void Negotiator::handle(Context& context, const MachineGone& gone) {
  market_.remove_machine(gone.name);
  context.wake_soon();
}

void Negotiator::handle(Context& /*context*/, LinkClosed closed) {
  std::erase_if(schedulers_, [&](const auto& entry) {
    if (entry.second.proxy.link != closed.link) return false;
    market_.remove_classes_of(entry.first);
    return true;
  });
}

void Negotiator::wake(Context& context) {
  const Instant now = context.now().steady;
  if (forget_verdicts_at_ && *forget_verdicts_at_ <= now) {
    forget_verdicts_at_.reset();
    market_.forget_verdicts();
    revocation_due_ = true;
  }
  market_.expire(now);

  classad::Trace trace;
  const classad::Environment environment{
      .now = context.now().wall, .trace = &trace, .seed = last_claim_.value};
  for (const negotiation::Promise& made :
       negotiation::match(market_, last_claim_, now + promise_time, environment)) {
    context.send(schedulers_.at(made.terms.scheduler).proxy,
                 Match{made.terms.claim, made.terms.job_class, made.machine});
  }
  revoke_claims(context, environment);

  if (trace.volatile_result && !forget_verdicts_at_) forget_verdicts_at_ = now + clock_verdict_time;
  if (forget_verdicts_at_) context.wake_at(*forget_verdicts_at_);
  if (const auto next = market_.expire(now)) context.wake_at(*next);
}

void Negotiator::revoke_claims(Context& context, const classad::Environment& environment) {
  if (!revocation_due_) return;
  if (context.now().steady < next_revocation_) return context.wake_at(next_revocation_);
  revocation_due_ = false;
  next_revocation_ = context.now().steady + revocation_interval;
  for (const ClaimTerms& claim : negotiation::revoke(market_, environment)) {
    const auto holder = schedulers_.find(claim.scheduler);
    if (holder != schedulers_.end()) context.send(holder->second.proxy, RevokeClaim{claim.claim});
  }
}

const Negotiator::Registration* Negotiator::registration_of_sender(const Context& context) const {
  const auto found = schedulers_.find(context.sender_node(node_));
  const bool current = found != schedulers_.end() && found->second.proxy.link == context.origin().sender.link;
  return current ? &found->second : nullptr;
}

void Negotiator::note_what_machine_reads(Context& context, const classad::Ad& slot) {
  if (!matching_attributes_) return;
  // A job's own expressions can reach any of the machine's attributes, and through those the job again.
  std::vector<classad::Name> attributes;
  for (const classad::Attribute& attribute : slot.all()) attributes.push_back(attribute.name);
  const classad::References read = classad::references(attributes, slot);
  const std::size_t known = matching_attributes_->size();
  matching_attributes_->insert(read.target.begin(), read.target.end());
  if (!read.any && matching_attributes_->size() == known) return;
  if (read.any) matching_attributes_.reset();
  ++epoch_;
  for (const auto& [name, scheduler] : schedulers_) ask_for_classes(context, name, scheduler);
}

void Negotiator::ask_for_classes(Context& context, const NodeName& name, const Registration& scheduler) {
  market_.remove_classes_of(name);
  MatchingAttributes wanted{epoch_};
  if (matching_attributes_) {
    wanted.names.emplace();
    for (const classad::Name attribute : *matching_attributes_) wanted.names->emplace_back(attribute.text());
  }
  context.send(scheduler.proxy, std::move(wanted));
}

}  // namespace kettle
