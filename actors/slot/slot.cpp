#include "actors/slot/slot.hpp"

#include <fmt/core.h>

#include <cerrno>

#include "actors/transfer/sender.hpp"
#include "messages/machine.hpp"

namespace kettle {
namespace {

constexpr Proxy<LauncherProtocol> launcher;
constexpr Proxy<MachineProtocol> machine;

/// Several times what a scheduler commits ahead.
constexpr std::uint64_t most_turns_ahead = 256;
/// A slot that is this far ahead of the removal of its sandboxes waits for the disk to catch up.
constexpr std::size_t most_removals = 64;
/// A node that is going down cannot give a job its usual time.
constexpr Duration shutdown_grace = std::chrono::seconds(5);

std::string reason_for(EndCause cause, bool vacating) {
  if (cause == EndCause::lease_expired) return "its lease ran out";
  if (cause == EndCause::keeper_lost) return "its keeper process was killed";
  return vacating ? "its machine is going down" : "it was stopped";
}

}  // namespace

void Slot::handle(Context& context, RunAttempt attempt) {
  const Turn turn = attempt.turn;
  if (!is_from_claimant(context) || turn < next_turn_ || turn.value - next_turn_.value > most_turns_ahead)
    return;
  waiting_.try_emplace(turn, Attempt{std::move(attempt), context.origin().as<JobProtocol>()});
  advance(context);
}

void Slot::handle(Context& context, StopAttempt stop) {
  if (!is_from_claimant(context)) return;
  if (const auto found = waiting_.find(stop.turn); found != waiting_.end() && found->second) {
    report(context, *std::exchange(found->second, std::nullopt), HandedBack{});
  } else if (current_ && current_->order.turn == stop.turn && !stop.only_if_waiting) {
    stop_current(context, setup_.policy->max_vacate_time);
  }
}

void Slot::handle(Context& context, DiscardOutputs discard_outputs) {
  if (!is_from_claimant(context)) return;
  if (const auto finished = finished_.extract(discard_outputs.turn)) discard(context, finished.mapped());
}

void Slot::handle(Context& context, const PeekOutput& peek) {
  if (!is_from_claimant(context)) return;
  const auto job = context.origin().as<JobProtocol>();
  if (!current_ || current_->order.turn != peek.turn) {
    return context.send(job, OutputPeeked{Error{ErrorCode::not_found, "the job is not running"}});
  }
  peekers_.push_back(job);
  const auto& path = peek.request.stream == Stream::error ? current_->paths.error : current_->paths.output;
  context.send(disk_for(context.self()),
               ReadTail{path, current_->account, peek.request.max_bytes, peek.request.offset});
}

void Slot::handle(Context& context, TailData data) { answer_peek(context, {std::move(data)}); }
void Slot::handle(Context& context, Error error) { answer_peek(context, {std::move(error)}); }

void Slot::answer_peek(Context& context, OutputPeeked answer) {
  if (peekers_.empty()) return;
  context.send(peekers_.front(), std::move(answer));
  peekers_.pop_front();
}

void Slot::handle(Context& context, ExtendClaim extension) {
  setup_.lease_ends = std::max(setup_.lease_ends, extension.lease_ends);
  if (current_) context.send(launcher, ExtendLease{setup_.lease_ends});
}

void Slot::handle(Context& context, VacateSlot /*vacate*/) {
  if (mode_ != Mode::open) return;
  mode_ = Mode::vacating;
  if (current_) stop_current(context, std::min(shutdown_grace, setup_.policy->max_vacate_time));
}

void Slot::handle(Context& context, CloseSlot /*close*/) {
  mode_ = Mode::closing;
  current_ ? stop_current(context, Duration::zero()) : advance(context);
}

void Slot::advance(Context& context) {
  if (mode_ == Mode::closing && !current_) {
    for (const auto& [turn, finished] : finished_) discard(context, finished);
    context.send(launcher, DismissKeeper{});
    context.send(machine, SlotClosed{setup_.claim});
    return context.quit();
  }
  while (!current_ && removals_ < most_removals && waiting_.contains(next_turn_)) {
    auto attempt = std::move(waiting_.extract(next_turn_).mapped());
    next_turn_ = next_turn_.next();
    if (attempt) begin(context, std::move(*attempt));
  }
  if (!current_ && std::exchange(shown_busy_, false)) context.send(machine, SlotActivity{setup_.claim});
  wake(context);
}

void Slot::wake(Context& context) {
  if (!current_ || waiting_.empty()) return;
  const Instant deadline = current_->began + longest_wait;
  context.now().steady < deadline ? context.wake_at(deadline) : hand_back_waiting(context);
}

void Slot::hand_back_waiting(Context& context) {
  for (auto& [turn, attempt] : waiting_) {
    if (attempt) report(context, *std::exchange(attempt, std::nullopt), HandedBack{});
  }
}

std::optional<std::string> Slot::objection_to(const Context& context, const RunAttempt& attempt) const {
  if (mode_ != Mode::open) return "the machine is going down";
  if (context.now().steady >= setup_.lease_ends) return "the claim's lease has run out";
  if (!accept_each_other(attempt.ad, setup_.matched_against, {.now = context.now().wall})) {
    return "the job and the machine no longer match";
  }
  return std::nullopt;
}

void Slot::begin(Context& context, Attempt attempt) {
  if (auto objection = objection_to(context, attempt.order)) {
    return report(context, attempt, SlotRefused{std::move(*objection)});
  }
  Current& current = current_.emplace(Current{std::move(attempt), context.now().steady});
  const RunAttempt& order = current.order;
  current.account = account_for(order);
  current.sandbox = setup_.policy->sandboxes / fmt::format("job-{}-{}-{}", to_string(order.job),
                                                           context.self().instance.value, order.turn.value);
  const JobFiles files(order.ad);
  current.paths = order.transfers_files ? files.in_sandbox(current.sandbox) : files.in_place();

  MakeSandbox request{current.sandbox, current.account, order.ad, setup_.ad};
  request.job.set("JobStatus"_attr, static_cast<int>(JobStatus::running));
  if (!order.transfers_files) {
    for (const auto& stream : {current.paths.output, current.paths.error}) {
      const auto folder = stream.parent_path();
      if (folder != current.paths.folder && folder != "/dev") request.other_folders.push_back(folder);
    }
  }
  context.send(disk_for(context.self()), std::move(request));
  context.send(machine, SlotActivity{setup_.claim, order.job});
  shown_busy_ = true;
}

Account Slot::account_for(const RunAttempt& attempt) const {
  const SlotPolicy& policy = *setup_.policy;
  if (policy.node_account.uid != 0) return policy.node_account;
  if (attempt.file_system_domain == policy.file_system_domain) return attempt.owner;
  const std::uint32_t id = policy.first_slot_uid + setup_.number;
  return {fmt::format("slot{}", setup_.number), id, id};
}

void Slot::handle(Context& context, const SandboxMade& made) {
  Current& current = current_.value();
  if (current.stopping) return end_current(context, HandedBack{});
  if (!made.result)
    return end_current(context, SlotRefused{"it cannot make a sandbox: " + made.result.error().message});
  if (!made.other_folders) {
    const Error& error = made.other_folders.error();
    const std::string reason = fmt::format("{} (making a folder for the job's output on {})", error.message,
                                           setup_.policy->machine.value);
    return end_current(context, CouldNotStart{{HoldCode::cannot_open_output, error.system_code, reason}});
  }
  if (!current.order.inputs) return launch(context);
  WritePlan plan{.owner = current.account, .folder = current.sandbox, .accepted = {.any = true}};
  current.stage = ReceivingInputs{context.spawn<FileReceiverProtocol>(ReceiverSetup{
      std::move(plan), {setup_.transfers, *current.order.inputs}, context.self(), disk_for(context.self())})};
}

void Slot::handle(Context& context, FilesReceived received) {
  const auto* receiving = current_ ? std::get_if<ReceivingInputs>(&current_->stage) : nullptr;
  if (receiving == nullptr || receiving->receiver != context.origin().as<FileReceiverProtocol>()) return;
  if (const auto hold =
          hold_for(received, HoldCode::input_transfer, "the submit host", setup_.policy->machine.value)) {
    return end_current(context, CouldNotStart{*hold});
  }
  current_->inputs = std::move(received.written);
  launch(context);
}

void Slot::launch(Context& context) {
  Current& current = current_.value();
  auto spec = process_spec(current.order.ad, setup_.ad, current.paths, current.sandbox, current.account);
  if (!spec) return end_current(context, CouldNotStart{{HoldCode::cannot_execute, 0, spec.error().message}});
  current.stage = Launched{};
  context.send(launcher, Launch{std::move(*spec), setup_.lease_ends});
}

void Slot::handle(Context& context, ProcessStarted /*started*/) {
  if (mode_ != Mode::closing) context.send(current_.value().job, AttemptStarted{current_->order.attempt});
}

void Slot::handle(Context& context, const LaunchFailed& failure) {
  if (failure.step == LaunchStep::keeper) {
    return end_current(context,
                       SlotRefused{system_error("cannot start a keeper", failure.system_code).message});
  }
  const Current& current = current_.value();
  Hold hold = hold_for(failure, current.paths, setup_.policy->machine);
  if (failure.system_code == EACCES && !current.order.transfers_files &&
      current.account.uid != current.order.owner.uid) {
    hold.reason +=
        fmt::format(". Jobs run as uid {} there, so set should_transfer_files = YES", current.account.uid);
  }
  end_current(context, CouldNotStart{std::move(hold)});
}

void Slot::handle(Context& context, const ProcessEnded& ended) {
  Current& current = current_.value();
  if (ended.cause != EndCause::by_itself) {
    return end_current(context, Interrupted{reason_for(ended.cause, mode_ == Mode::vacating), ended.usage});
  }
  Exited exited{ended.exit, ended.usage, current.inputs.bytes};
  if (current.order.transfers_files) {
    ReadPlan plan = JobFiles(current.order.ad)
                        .outputs(current.account, current.sandbox, std::move(current.inputs.stamps));
    const auto sender = context.spawn<FileSenderProtocol>(
        SenderSetup{std::move(plan), setup_.transfers, disk_for(context.self())});
    finished_[current.order.turn] = {current.sandbox, sender};
    exited.outputs = sender.instance;
  }
  end_current(context, exited);
}

void Slot::stop_current(Context& context, Duration longest_grace) {
  Current& current = current_.value();
  current.stopping = true;
  if (const auto* receiving = std::get_if<ReceivingInputs>(&current.stage)) {
    context.send(receiving->receiver, CancelTransfer{});
    end_current(context, HandedBack{});
  } else if (std::holds_alternative<Launched>(current.stage)) {
    context.send(launcher, soft_kill(current.order.ad, longest_grace));
  }
}

void Slot::end_current(Context& context, AttemptEnd end) {
  const Current ended = std::exchange(current_, std::nullopt).value();
  if (!finished_.contains(ended.order.turn)) {
    // The removal must queue behind any input that is still being written.
    const bool receiving = std::holds_alternative<ReceivingInputs>(ended.stage);
    remove_sandbox(context, ended.sandbox,
                   receiving ? disk_for(context.self()) : janitor_for(context.self()));
  }
  report(context, ended, std::move(end));
  advance(context);
}

void Slot::report(Context& context, const Attempt& attempt, AttemptEnd end) const {
  if (mode_ != Mode::closing) context.send(attempt.job, AttemptEnded{attempt.order.attempt, std::move(end)});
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
  return context.origin().sender.link == setup_.control && mode_ != Mode::closing;
}

}  // namespace kettle
