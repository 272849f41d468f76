#include "actors/slot/slot.hpp"

#include "messages/machine.hpp"

namespace kettle {
namespace {

constexpr Proxy<LauncherProtocol> launcher;
constexpr Proxy<MachineProtocol> machine;

/// Several times what a scheduler commits ahead.
constexpr std::uint64_t most_turns_ahead = 256;
/// A slot that is this far ahead of the removal of its sandboxes waits for the disk to catch up.
constexpr std::size_t most_removals = 64;

}  // namespace

void Slot::handle(Context& context, RunAttempt attempt) {
  const Turn turn = attempt.turn;
  if (!is_from_claimant(context) || turn < next_turn_ || turn.value - next_turn_.value > most_turns_ahead)
    return;
  waiting_.try_emplace(turn, Assignment{std::move(attempt), context.origin().as<JobProtocol>()});
  advance(context);
}

void Slot::handle(Context& context, StopAttempt stop) {
  if (!is_from_claimant(context)) return;
  if (const auto found = waiting_.find(stop.turn); found != waiting_.end() && found->second) {
    report(context, *std::exchange(found->second, std::nullopt), HandedBack{});
  } else if (is_from_running_job(context) && !stop.only_if_waiting) {
    run_->stop(context, stop.cause, setup_.policy->max_vacate_time, "it was stopped");
    advance(context);
  }
}

void Slot::handle(Context& context, DiscardOutputs discard_outputs) {
  if (!is_from_claimant(context)) return;
  if (const auto finished = finished_.extract(discard_outputs.turn)) discard(context, finished.mapped());
}

void Slot::handle(Context& context, const PeekOutput& peek) {
  if (is_from_running_job(context)) return pass(context, peek);
  if (!is_from_claimant(context)) return;
  context.send(context.origin().as<JobProtocol>(),
               OutputPeeked{Error{ErrorCode::not_found, "the job is not running"}});
}

void Slot::handle(Context& context, Error error) {
  if (context.origin().sender.kind == ActorKind::disk)
    pass(context, Result<TailData>(fail(std::move(error))));
}

void Slot::handle(Context& context, Chirp chirp) {
  if (!run_ || run_->assignment().order.turn != chirp.turn) return context.reply(ChirpRelay::not_running());
  pass(context, std::move(chirp));
}

void Slot::handle(Context& context, ExtendClaim extension) {
  setup_.lease_ends = std::max(setup_.lease_ends, extension.lease_ends);
  if (run_) context.send(launcher, ExtendLease{setup_.lease_ends});
}

void Slot::handle(Context& context, const ConditionsSeen& seen) {
  setup_.conditions = seen.conditions;
  warden_.conditions_changed();
  advance(context);
}

void Slot::handle(Context& context, DrainSlot drain) {
  warden_.drain(context, std::move(drain), run_ ? &*run_ : nullptr);
  advance(context);
}

void Slot::handle(Context& context, PreemptSlot preempt) {
  warden_.displace(std::move(preempt));
  advance(context);
}

void Slot::handle(Context& context, VacateSlot /*vacate*/) {
  warden_.shut_down(context, run_ ? &*run_ : nullptr);
  advance(context);
}

void Slot::handle(Context& context, CloseSlot /*close*/) {
  closing_ = true;
  if (run_) run_->abandon(context);
  advance(context);
}

void Slot::advance(Context& context) {
  if (run_ && !run_->is_over() && !closing_) warden_.watch(context, *run_);
  if (run_) run_->wake(context);
  if (run_ && run_->is_over()) conclude(context);
  if (closing_ && !run_) return close(context);
  while (!run_ && removals_ < most_removals && waiting_.contains(next_turn_)) {
    auto assignment = std::move(waiting_.extract(next_turn_).mapped());
    next_turn_ = next_turn_.next();
    if (assignment) begin(context, std::move(*assignment));
  }
  run_ ? hand_back_overdue(context) : warden_.fall_idle(context);
}

void Slot::begin(Context& context, Assignment assignment) {
  auto objection = context.now().steady >= setup_.lease_ends
                       ? "the claim's lease has run out"
                       : warden_.objection_to(context, assignment.order.ad);
  if (objection) return report(context, assignment, SlotRefused{std::move(*objection)});
  warden_.job_begins(context, assignment.order.job);
  run_.emplace(context, setup_, std::move(assignment)).wake(context);
}

void Slot::conclude(Context& context) {
  const Run& run = run_.value();
  if (const auto* exited = std::get_if<Exited>(&run.end()); exited != nullptr && exited->outputs) {
    finished_[run.assignment().order.turn] = {run.sandbox(), {{}, *exited->outputs}};
  } else {
    // The removal must queue behind any input that is still being written.
    remove_sandbox(context, run.sandbox(),
                   run.was_writing() ? disk_for(context.self()) : janitor_for(context.self()));
  }
  report(context, run.assignment(), run.end());
  run_.reset();
}

void Slot::close(Context& context) {
  for (const auto& [turn, finished] : finished_) discard(context, finished);
  context.send(launcher, DismissKeeper{});
  context.send(machine, SlotClosed{setup_.claim});
  context.quit();
}

void Slot::hand_back_overdue(Context& context) {
  if (waiting_.empty()) return;
  const Instant deadline = run_.value().began() + longest_wait;
  if (context.now().steady < deadline) return context.wake_at(deadline);
  for (auto& [turn, assignment] : waiting_) {
    if (assignment) report(context, *std::exchange(assignment, std::nullopt), HandedBack{});
  }
}

void Slot::report(Context& context, const Assignment& assignment, AttemptEnd end) const {
  if (!closing_) context.send(assignment.job, AttemptEnded{assignment.order.attempt, std::move(end)});
}

void Slot::discard(Context& context, const Finished& finished) {
  context.send(finished.outputs, CancelTransfer{});
  remove_sandbox(context, finished.sandbox, janitor_for(context.self()));
}

void Slot::remove_sandbox(Context& context, const std::filesystem::path& sandbox, Proxy<DiskProtocol> disk) {
  ++removals_;
  context.send(disk, RemoveSandbox{sandbox});
}

void Slot::handle(Context& context, SandboxRemoved /*removed*/) {
  if (removals_-- >= most_removals) advance(context);
}

bool Slot::is_from_claimant(const Context& context) const {
  return context.origin().sender.link == setup_.control && !closing_;
}

bool Slot::is_from_running_job(const Context& context) const {
  return run_ && !closing_ && context.origin().as<JobProtocol>() == run_->assignment().job;
}

}  // namespace kettle
