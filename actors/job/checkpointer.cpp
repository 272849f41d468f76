#include "actors/job/checkpointer.hpp"

#include <algorithm>
#include <limits>

#include "messages/classad/evaluate.hpp"

namespace kettle {

Checkpointer::Checkpointer(const Spool& spool, JobId job, const classad::Ad& ad)
    : spool_(spool), job_(job), last_(classad::integer_of("CheckpointNumber"_attr, ad)) {
  if (last_) last_ = std::clamp<std::int64_t>(*last_, 0, std::numeric_limits<std::int32_t>::max());
}

/// A checkpoint that was taken while the job ran in its own folder has nothing in the spool.
ReadPlan Checkpointer::last_one() const {
  return {spool_.account, {{spool_.of(job_, last_.value()), "", true}}};
}

void Checkpointer::fetch(Context& context, Proxy<FileSenderProtocol> sender, TransferTicket ticket) {
  const auto disk = disk_for(context.self());
  WritePlan plan{.owner = spool_.account,
                 .folder = spool_.of(job_, next()),
                 .accepted = {.any = true},
                 .durable = true,
                 .makes_folder = true};
  // An earlier attempt may have left part of one there.
  context.send(disk, RemoveSandbox{plan.folder});
  receiver_ = context.spawn<FileReceiverProtocol>(
      ReceiverSetup{std::move(plan), sender, context.self(), disk, std::move(ticket)});
}

classad::Ad Checkpointer::begin_commit(UnixSeconds now) {
  receiver_.reset();
  committing_ = true;
  classad::Ad changes;
  changes.set("CheckpointNumber"_attr, next());
  changes.set("JobLastCheckpointTime"_attr, now);
  return changes;
}

void Checkpointer::committed(Context& context) {
  committing_ = false;
  if (last_) context.send(disk_for(context.self()), RemoveSandbox{spool_.of(job_, *last_)});
  last_ = next();
}

void Checkpointer::cancel(Context& context) {
  if (!receiver_) return;
  context.send(*std::exchange(receiver_, std::nullopt), CancelTransfer{});
  context.send(disk_for(context.self()), RemoveSandbox{last_ ? spool_.of(job_, next()) : spool_.of(job_)});
}

}  // namespace kettle
