#include "actors/scheduler/claimer.hpp"

#include "messages/machine.hpp"
#include "runtime/log.hpp"

namespace kettle::scheduling {
namespace {

using namespace std::chrono_literals;

constexpr Duration claim_time = 10s;
constexpr Duration introduction_interval = 500ms;
constexpr UnixSeconds ticket_seconds = 300;
/// Without a pause, the negotiator would offer the same machine again at once, and for ever.
constexpr std::uint32_t avoid_refuser_ms = 1000;
constexpr std::uint32_t avoid_unreachable_ms = 30'000;

Duration lease_for(const classad::Ad& job, Duration usual) {
  // The shortest is HTCondor's.
  const std::chrono::seconds asked(classad::integer_of("JobLeaseDuration"_attr, job).value_or(0));
  return asked > 0s ? std::clamp<std::chrono::seconds>(asked, 20s, 24h) : usual;
}

}  // namespace

void Claimer::manager_reached(Context& context, LinkId link, RegisterScheduler registration) {
  negotiator_ = {link};
  epoch_.reset();
  limits_told_.reset();
  // A new negotiator would not count them against limits. A claim that is granted all the same is released.
  while (!matches_.empty()) drop(matches_.begin(), feedback_.declined);
  next_introductions_ = {};
  context.send(*negotiator_, std::move(registration));
}

void Claimer::stop(Context& context, const RegisterScheduler& registration) {
  if (!std::exchange(stopping_, true) && negotiator_)
    manager_reached(context, negotiator_->link, registration);
}

void Claimer::link_closed(LinkId link) {
  if (negotiator_ && negotiator_->link == link) negotiator_.reset();
}

void Claimer::handle(const MatchingAttributes& wanted) {
  epoch_ = wanted.epoch;
  if (stopping_) return;
  std::optional<std::vector<classad::Name>> names;
  if (wanted.names) {
    names.emplace();
    // A name that cannot be had is one that no job has.
    for (const std::string& spelling : *wanted.names) {
      if (const auto name = classad::Name::from_input(spelling)) names->push_back(*name);
    }
  }
  short_job_seconds_ = wanted.short_job_seconds;
  queue_.reclassify(std::move(names));
}

void Claimer::handle(Context& context, const Match& match) {
  if (matches_.contains(match.claim)) return;
  if (stopping_ || !queue_.classes().first_job(match.job_class))
    return feedback_.declined.push_back(match.claim);
  queue_.classes().hold(match.job_class);
  Pending& pending = matches_[match.claim] = {match, context.now().steady + claim_time};
  if (const auto links = workers_.links_of(match.machine)) {
    request(context, pending, *links);
  } else {
    introduce(context, match.machine);
  }
}

void Claimer::introduce(Context& context, const NodeName& machine) const {
  if (negotiator_)
    context.send(*negotiator_, RequestIntroduction{machine, context.now().wall + ticket_seconds});
}

void Claimer::machine_attached(Context& context, const NodeName& machine) {
  const auto links = workers_.links_of(machine);
  for (auto& [claim, pending] : matches_) {
    if (links && pending.match.machine == machine && !pending.requested) request(context, pending, *links);
  }
}

void Claimer::request(Context& context, Pending& pending, const WorkerLinks& links) {
  const JobClasses::Class* wanted = queue_.classes().find(pending.match.job_class);
  if (wanted == nullptr) {
    pending.deadline = context.now().steady;
    return;
  }
  pending.requested = true;
  pending.limits = wanted->claimant.limits;
  if (const auto& stated = wanted->claimant.duration_seconds; stated && stated <= short_job_seconds_)
    pending.terms.longest_run_seconds = short_job_seconds_;
  pending.terms.lease_ms = static_cast<std::uint32_t>(lease_for(wanted->ad, lease_) / 1ms);
  longest_lease_ms_ = std::max(longest_lease_ms_, pending.terms.lease_ms);
  context.send(Proxy<MachineProtocol>{links.control},
               RequestClaim{pending.match.claim, pending.match.job_class, wanted->owner, wanted->ad,
                            pending.terms.lease_ms, wanted->claimant});
}

void Claimer::handle(Context& context, const NodeName& machine, ClaimGranted granted) {
  const auto found = matches_.find(granted.claim);
  if (found == matches_.end() || found->second.match.machine != machine || !found->second.requested) {
    if (!dispatcher_.has_claim(granted.claim, context.origin().sender.link))
      context.send(context.origin().as<MachineProtocol>(), ReleaseClaim{granted.claim});
    return;
  }
  dispatcher_.add({granted.claim, found->second.match.job_class, machine, workers_.links_of(machine).value(),
                   granted.slot, std::make_shared<const classad::Ad>(std::move(granted.slot_ad)),
                   found->second.revoked, std::move(found->second.limits), found->second.terms});
  if (stopping_) dispatcher_.retire_all(context);
  feedback_.settled.push_back(granted.claim);
  matches_.erase(found);
}

void Claimer::handle(const NodeName& machine, const ClaimRefused& refused) {
  const auto found = matches_.find(refused.claim);
  if (found == matches_.end() || found->second.match.machine != machine) return;
  log::info("{} refused a claim: {}", machine.value, refused.reason);
  feedback_.avoid.push_back({machine, avoid_refuser_ms});
  drop(found, feedback_.settled);
}

void Claimer::handle(Context& context, RevokeClaim revoke) {
  if (const auto found = matches_.find(revoke.claim); found != matches_.end()) found->second.revoked = true;
  dispatcher_.revoke(context, revoke.claim);
}

void Claimer::machine_lost(const NodeName& machine) {
  for (auto position = matches_.begin(); position != matches_.end();) {
    const bool lost = position->second.match.machine == machine && position->second.requested;
    position = lost ? drop(position, feedback_.declined) : std::next(position);
  }
}

Claimer::Matches::iterator Claimer::drop(Matches::iterator position, std::vector<ClaimId>& outcome) {
  outcome.push_back(position->first);
  queue_.classes().release(position->second.match.job_class);
  return matches_.erase(position);
}

void Claimer::wake(Context& context) {
  for (auto position = matches_.begin(); position != matches_.end();) {
    const Pending& pending = position->second;
    if (pending.deadline > context.now().steady) {
      context.wake_at(pending.deadline);
      ++position;
      continue;
    }
    if (queue_.classes().find(pending.match.job_class) != nullptr) {
      log::warning("{} was matched, but did not connect or answer in time", pending.match.machine.value);
      feedback_.avoid.push_back({pending.match.machine, avoid_unreachable_ms});
    }
    position = drop(position, feedback_.declined);
  }
  for (const NodeName& machine : dispatcher_.take_refusers())
    feedback_.avoid.push_back({machine, avoid_refuser_ms});
  if (!negotiator_) {
    feedback_ = {};
    return;
  }
  ask_for_machines(context);
  publish(context);
}

void Claimer::ask_for_machines(Context& context) {
  const auto is_unasked = [](const auto& entry) { return !entry.second.requested; };
  if (workers_.absences().empty() && std::ranges::none_of(matches_, is_unasked)) return;
  if (next_introductions_ <= context.now().steady) {
    next_introductions_ = context.now().steady + introduction_interval;
    std::set<NodeName> missed = workers_.awaited();
    for (const auto& entry : matches_) {
      if (is_unasked(entry)) missed.insert(entry.second.match.machine);
    }
    for (const NodeName& machine : missed) introduce(context, machine);
  }
  context.wake_at(next_introductions_);
}

void Claimer::publish(Context& context) {
  LimitAmounts held = dispatcher_.limits_held();
  for (const auto& [machine, absence] : workers_.absences()) add_limits(held, absence.limits, 1);
  const bool has_feedback = !feedback_.settled.empty() || !feedback_.declined.empty() ||
                            !feedback_.avoid.empty() || held != limits_told_;
  if (!epoch_ || (!has_feedback && (stopping_ || !queue_.classes().needs_publishing()))) return;
  // The outcomes go last, so that no class is matched again on a count that they have outdated.
  for (bool more = true; more;) {
    UpdateDemand update;
    more = !stopping_ && queue_.classes().publish(update);
    if (!more) {
      update.settled = std::exchange(feedback_.settled, {});
      update.declined = std::exchange(feedback_.declined, {});
      update.avoid = std::exchange(feedback_.avoid, {});
    }
    if (held != limits_told_) update.limits_held = limits_told_ = held;
    update.epoch = *epoch_;
    update.lease_ms = std::max(longest_lease_ms_, static_cast<std::uint32_t>(lease_ / 1ms));
    context.send(*negotiator_, std::move(update));
  }
}

}  // namespace kettle::scheduling
