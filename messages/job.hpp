#pragma once

// A job actor sees one attempt through. It drops a report that is not from its slot's link, or that has
// another attempt's number.

#include <optional>
#include <string>
#include <variant>

#include "messages/chirp.hpp"
#include "messages/run_profile.hpp"
#include "messages/scheduler_requests.hpp"

namespace kettle {

/// From the slot: its turn has come, but its inputs are taking a while. A duplicate is ignored.
struct AttemptStaging {
  AttemptNumber attempt;
  KETTLE_MESSAGE(AttemptStaging, attempt)
};

/// From the slot: the process is running. A duplicate is ignored.
struct AttemptStarted {
  AttemptNumber attempt;
  KETTLE_MESSAGE(AttemptStarted, attempt)
};

/// From the slot, when the job's processes have been stopped or let go on. A duplicate is ignored.
struct AttemptPaused {
  AttemptNumber attempt;
  bool paused = false;
  std::uint32_t process_count = 0;
  KETTLE_MESSAGE(AttemptPaused, attempt, paused, process_count)
};

/// From the slot, ever more seldom while the job runs: what it has used so far. There is no reply, and one
/// that is no later than the last is ignored.
struct AttemptMeasured {
  AttemptNumber attempt;
  Usage usage;
  RunProfile profile;
  KETTLE_MESSAGE(AttemptMeasured, attempt, usage, profile)
};

/// From the slot: the job has saved its state, and none of its processes is running.
/// Reply: `CheckpointTaken`, before which the slot offers no other.
struct CheckpointOffered {
  AttemptNumber attempt;
  /// The sender of its files, unless the job runs in its own folder.
  std::optional<Instance> files;
  KETTLE_MESSAGE(CheckpointOffered, attempt, files)
};

/// From the slot, on the transfer link: more of a stream that is to be written as it grows.
/// Reply: `StreamTaken`, before which the slot sends no more of any stream.
struct OutputStreamed {
  AttemptNumber attempt;
  Stream stream = Stream::output;
  std::uint64_t offset = 0;
  Bytes bytes;
  KETTLE_MESSAGE(OutputStreamed, attempt, stream, offset, bytes)
};

/// From the slot. Reply: `ChirpAnswered`, before which the slot passes on no other.
struct JobChirped {
  AttemptNumber attempt;
  ChirpCall call;
  KETTLE_MESSAGE(JobChirped, attempt, call)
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
  std::optional<RunProfile> profile;
  /// Nobody asked for it: its keeper died.
  bool lost_keeper = false;
  KETTLE_MESSAGE(Interrupted, reason, usage, profile, lost_keeper)
};

struct Exited {
  ExitStatus exit;
  Usage usage;
  std::uint64_t input_bytes = 0;
  /// The sender of its outputs. The sandbox stays until `SettleAttempts`.
  std::optional<Instance> outputs;
  /// The class of the exception that ended a Java job, if one did.
  std::string exception;
  /// Set if it ran out of memory, an output could not be sent to its URL, or a checkpoint could not be kept.
  std::optional<Hold> failure;
  std::optional<RunProfile> profile;
  KETTLE_MESSAGE(Exited, exit, usage, input_bytes, outputs, exception, failure, profile)
};

/// One that only a later version knows reads as `std::monostate`, and counts as an interruption.
using AttemptEnd = std::variant<std::monostate, HandedBack, SlotRefused, CouldNotStart, Interrupted, Exited>;

/// From the slot, once for each job actor. A duplicate is ignored.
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

/// From the scheduler: stop the job. If it was held or removed, no outputs are fetched. One that is vacated
/// or killed is evicted for `reason`, unless it has ended by itself already.
struct EndAttempt {
  StopCause cause = StopCause::remove;
  std::string reason;
};

/// From the scheduler: stop the job's processes where they are, or let them go on.
struct SuspendAttempt {
  bool suspended = false;
};

/// From the scheduler: the `AttemptProgressed` that asked for this is on disk.
struct ProgressCommitted {};

/// From the scheduler: take the attempt back if it has not begun.
struct RecallAttempt {};

/// From the scheduler, which has lost the slot's link and wants no `AttemptOver`.
struct SlotLost {};

using JobProtocol =
    Protocol<ActorKind::job,  //
             From<Roles::execute, AttemptStaging, AttemptStarted, AttemptPaused, AttemptMeasured,
                  CheckpointOffered, OutputStreamed, JobChirped, AttemptEnded, OutputPeeked>,
             FromThisNode<EndAttempt, SuspendAttempt, ProgressCommitted, ChirpAnswered, RecallAttempt,
                          SlotLost, EditJobs, TailJob>>;

}  // namespace kettle
