#include "actors/job/job.hpp"

#include "actors/job/accounting.hpp"
#include "actors/transfer/job_files.hpp"
#include "actors/transfer/sender.hpp"
#include "runtime/log.hpp"

namespace kettle {
namespace {

constexpr Proxy<SchedulerProtocol> scheduler;

bool is_short(const Exited& exited) {
  return std::chrono::duration<double>(exited.usage.wall_seconds) < short_job;
}

}  // namespace

void Job::start(Context& context) {
  RunAttempt attempt = setup_.attempt;
  attempt.transfers_files = transfers_files(attempt.ad, *setup_.slot_ad);
  if (attempt.transfers_files) {
    if (ReadPlan plan = JobFiles(attempt.ad).inputs(attempt.owner); !plan.sources.empty()) {
      inputs_ = context.spawn<FileSenderProtocol>(
          SenderSetup{std::move(plan), setup_.transfers, disk_for(context.self())});
      attempt.inputs = inputs_->instance;
    }
  }
  context.send(setup_.slot, std::move(attempt));
}

void Job::handle(Context& context, const Error& error) {
  const Hold hold{HoldCode::cannot_execute, 0,
                  "The job's ad cannot be sent to its machine: " + error.message};
  report(context, {.verdict = JobHeld{hold}, .claim_spent = true});
}

void Job::handle(Context& context, AttemptStarted started) {
  const RunAttempt& attempt = setup_.attempt;
  if (!is_from_slot(context) || started.attempt != attempt.attempt || !std::holds_alternative<Sent>(stage_))
    return;
  stage_ = Running{};
  classad::Ad changes = record_start(ad_, *setup_.slot_ad, context.now().wall);
  ad_.update(changes);
  ad_.set("JobStatus"_attr, static_cast<int>(JobStatus::running));
  JobExecuting event{setup_.machine, classad::string_of("RemoteHost"_attr, changes).value_or("")};
  context.send(scheduler, AttemptRunning{attempt.job, attempt.attempt, std::move(changes), std::move(event)});
}

void Job::handle(Context& context, const AttemptEnded& ended) {
  if (!is_from_slot(context) || ended.attempt != setup_.attempt.attempt ||
      std::holds_alternative<Fetching>(stage_)) {
    return;
  }
  std::visit(Overloaded{
                 [&](std::monostate) {
                   report(context,
                          {.verdict = JobEvicted{"it ended in a way that this version does not know"},
                           .claim_spent = true});
                 },
                 [&](const HandedBack&) { report(context, {}); },
                 [&](const SlotRefused& refused) {
                   log::info("{} did not take job {}: {}", setup_.machine.value,
                             to_string(setup_.attempt.job), refused.reason);
                   report(context, {.claim_spent = true});
                 },
                 [&](const CouldNotStart& failure) { report(context, {.verdict = JobHeld{failure.hold}}); },
                 [&](const Interrupted& cut) {
                   report(context, {.changes = record_usage(ad_, cut.usage),
                                    .verdict = JobEvicted{cut.reason, cut.usage},
                                    .claim_spent = true});
                 },
                 [&](const Exited& exited) { take_exit(context, exited); },
             },
             ended.end);
}

void Job::take_exit(Context& context, const Exited& exited) {
  if (!exited.outputs || abandoned_) return conclude_exit(context, exited, {});
  // The files go where the job asked when it started, as the worker believes too.
  auto plan = JobFiles(setup_.attempt.ad).output_destination(setup_.attempt.owner);
  if (!plan) return conclude_exit(context, exited, {.written = {plan.error()}});
  if (!is_short(exited)) context.send(scheduler, SlotFreed{setup_.attempt.job, setup_.attempt.attempt});
  stage_ = Fetching{
      exited,
      context.spawn<FileReceiverProtocol>(ReceiverSetup{
          std::move(*plan), {setup_.transfers, *exited.outputs}, context.self(), disk_for(context.self())})};
}

void Job::handle(Context& context, const FilesReceived& received) {
  conclude_exit(context, std::get<Fetching>(stage_).exited, received);
}

void Job::conclude_exit(Context& context, const Exited& exited, const FilesReceived& outputs) {
  if (exited.outputs) context.send(setup_.slot, DiscardOutputs{setup_.attempt.turn});
  AttemptOver over{.changes = record_exit(ad_, exited, outputs.written.bytes), .was_short = is_short(exited)};
  ad_.update(over.changes);
  if (auto hold = hold_for(outputs, HoldCode::output_transfer, setup_.machine.value, "the submit host")) {
    // A missing output is most often just the sign of a failure that the user needs to hear of first.
    if (const auto failure = describe_failure(exited.exit)) {
      hold->reason = fmt::format("The job {}. Then: {}", *failure, hold->reason);
    }
    over.verdict = JobHeld{std::move(*hold)};
  } else {
    over.verdict = apply_exit_policy(ad_, exited, outputs.written.bytes, context.now().wall);
  }
  report(context, std::move(over));
}

void Job::handle(Context& context, AbandonAttempt /*abandon*/) {
  abandoned_ = true;
  if (const auto* fetching = std::get_if<Fetching>(&stage_)) {
    context.send(fetching->receiver, CancelTransfer{});
    conclude_exit(context, fetching->exited, {});
  } else {
    context.send(setup_.slot, StopAttempt{setup_.attempt.turn});
  }
}

void Job::handle(Context& context, RecallAttempt /*recall*/) const {
  if (std::holds_alternative<Sent>(stage_)) context.send(setup_.slot, StopAttempt{setup_.attempt.turn, true});
}

void Job::handle(Context& context, SlotLost /*lost*/) {
  if (const auto* fetching = std::get_if<Fetching>(&stage_))
    context.send(fetching->receiver, CancelTransfer{});
  end(context);
}

void Job::handle(Context& /*context*/, const EditJobs& edit) { ad_.update(edit.attributes); }

void Job::handle(Context& context, TailJob tail) const {
  context.send(setup_.slot, PeekOutput{setup_.attempt.turn, tail});
}

void Job::handle(Context& context, OutputPeeked peeked) const {
  if (is_from_slot(context))
    context.send(scheduler, TailAnswered{setup_.attempt.job, setup_.attempt.attempt, std::move(peeked)});
}

bool Job::is_from_slot(const Context& context) const {
  return context.origin().as<SlotProtocol>() == setup_.slot;
}

void Job::report(Context& context, AttemptOver over) {
  over.job = setup_.attempt.job;
  over.attempt = setup_.attempt.attempt;
  context.send(scheduler, std::move(over));
  end(context);
}

void Job::end(Context& context) const {
  if (inputs_) context.send(*inputs_, CancelTransfer{});
  context.quit();
}

}  // namespace kettle
