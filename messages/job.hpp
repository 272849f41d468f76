#pragma once

// A job actor sees one attempt through. It drops a report that is not from its slot's link, or that has
// another attempt's number.

#include <optional>
#include <string>
#include <variant>

#include "messages/scheduler_requests.hpp"

namespace kettle {

/// From the slot: the process is running. A duplicate is ignored.
struct AttemptStarted {
  AttemptNumber attempt;
  KETTLE_MESSAGE(AttemptStarted, attempt)
};

/// Nothing ran: it was stopped first, or the job before it ran long.
struct HandedBack {
  KETTLE_MESSAGE(HandedBack, )
};

/// Nothing ran, and the slot should be sent no more. The fault is not the job's.
struct SlotRefused {
  std::string reason;
  KETTLE_MESSAGE(SlotRefused, reason)
};

struct CouldNotStart {
  Hold hold;
  KETTLE_MESSAGE(CouldNotStart, hold)
};

/// It was ended from outside, and its processes have gone.
struct Interrupted {
  std::string reason;
  Usage usage;
  KETTLE_MESSAGE(Interrupted, reason, usage)
};

struct Exited {
  ExitStatus exit;
  Usage usage;
  std::uint64_t input_bytes = 0;
  /// The sender of its outputs. The sandbox stays until `DiscardOutputs`.
  std::optional<Instance> outputs;
  KETTLE_MESSAGE(Exited, exit, usage, input_bytes, outputs)
};

/// One that only a later version knows reads as `std::monostate`, and counts as an interruption.
using AttemptEnd = std::variant<std::monostate, HandedBack, SlotRefused, CouldNotStart, Interrupted, Exited>;

/// From the slot, once. A duplicate is ignored.
struct AttemptEnded {
  AttemptNumber attempt;
  AttemptEnd end;
  KETTLE_MESSAGE(AttemptEnded, attempt, end)
};

/// From the slot, in answer to `PeekOutput`, which passes on the scheduler's `TailJob`.
struct OutputPeeked {
  std::variant<TailData, Error> answer;
  KETTLE_MESSAGE(OutputPeeked, answer)
};

/// For a longer job, waiting on a commit costs too little to be worth holding other jobs back for its slot.
inline constexpr Duration short_job = std::chrono::milliseconds(100);

/// From the scheduler: the job was held or removed. Stop it, and return no outputs.
struct AbandonAttempt {};

/// From the scheduler: take the attempt back if it has not begun.
struct RecallAttempt {};

/// From the scheduler, which has lost the slot's link and wants no `AttemptOver`.
struct SlotLost {};

using JobProtocol = Protocol<ActorKind::job,  //
                             From<Roles::execute, AttemptStarted, AttemptEnded, OutputPeeked>,
                             FromThisNode<AbandonAttempt, RecallAttempt, SlotLost, EditJobs, TailJob>>;

}  // namespace kettle
