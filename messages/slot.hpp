#pragma once

// A slot runs one claim's attempts, one at a time and in order of turn. It listens only to the claim's link.

#include <memory>
#include <optional>
#include <string>

#include "messages/chirp.hpp"
#include "messages/claims.hpp"
#include "messages/conditions.hpp"
#include "messages/draining.hpp"
#include "messages/scheduler_requests.hpp"

namespace kettle {

/// From a job actor, once the attempt is committed. The slot answers with `AttemptStarted` if it gets that
/// far, and always with `AttemptEnded`. A turn that it has seen is ignored.
struct RunAttempt {
  Turn turn;
  JobId job;
  AttemptNumber attempt;
  classad::Ad ad;
  /// The job runs as its owner only on a machine of the same domain.
  Account owner;
  std::string file_system_domain;
  /// Whether it runs in a sandbox, as against in its own folder.
  bool transfers_files = false;
  /// The sender of its inputs, if it has any.
  std::optional<Instance> inputs;
  /// Whether it has saved its state before, and the sender of those files if they are transferred.
  bool resumes = false;
  std::optional<Instance> checkpoint;
  KETTLE_MESSAGE(RunAttempt, turn, job, attempt, ad, owner, file_system_domain, transfers_files, inputs,
                 resumes, checkpoint)
};

/// From a job actor. It is ignored if the attempt has ended.
struct StopAttempt {
  Turn turn;
  /// Leave it alone if its turn has come.
  bool only_if_waiting = false;
  StopCause cause = StopCause::remove;
  KETTLE_MESSAGE(StopAttempt, turn, only_if_waiting, cause)
};

/// From a job actor. Reply: `AttemptPaused`, once the job has processes and if that changes anything.
struct PauseAttempt {
  Turn turn;
  bool paused = false;
  KETTLE_MESSAGE(PauseAttempt, turn, paused)
};

/// From a job actor, once the checkpoint is committed or has failed. A duplicate is ignored.
struct CheckpointTaken {
  Turn turn;
  std::optional<Hold> failure;
  KETTLE_MESSAGE(CheckpointTaken, turn, failure)
};

/// From a job actor, in answer to `OutputStreamed`. A duplicate is ignored.
struct StreamTaken {
  Turn turn;
  KETTLE_MESSAGE(StreamTaken, turn)
};

/// From a job actor that takes over a `HeldAttempt`. The slot reports to it all that has happened so far:
/// `AttemptStarted`, and then `AttemptPaused`, `CheckpointOffered` or `AttemptEnded`. A duplicate does so
/// again.
struct AdoptAttempt {
  Turn turn;
  KETTLE_MESSAGE(AdoptAttempt, turn)
};

/// From the scheduler, once it has committed all that it will of these attempts. The slot drops their results
/// and sandboxes, and kills one that still runs. A duplicate is ignored.
struct SettleAttempts {
  std::vector<Turn> turns;
  KETTLE_MESSAGE(SettleAttempts, turns)
};

/// From a job actor. Reply: `OutputPeeked`, in the order of the requests.
struct PeekOutput {
  Turn turn;
  TailJob request;
  KETTLE_MESSAGE(PeekOutput, turn, request)
};

/// From the machine: the claim lasts one lease from then, unless it has run out.
struct ExtendClaim {
  Instant from;
};

/// From the machine, which has lost the scheduler. The job runs on, but no other starts.
/// Reply: `SlotDetached`. One that has nothing to keep then closes.
struct DetachSlot {};

/// From the machine, which has found the scheduler again.
struct AttachSlot {
  LinkId control;
  LinkId transfers;
};

/// From the machine, whenever it has looked around. The slot then applies the policy to its job.
struct ConditionsSeen {
  Conditions conditions;
};

/// From the machine: start no more jobs, and evict this one in that manner. A later one replaces it.
struct DrainSlot {
  DrainManner manner = DrainManner::peaceful;
  /// For the job's log.
  std::string reason;
};

/// From the machine: the same, gracefully, and whatever becomes of the draining.
struct PreemptSlot {
  std::string reason;
  bool called_off = false;
};

/// From the machine: start no more jobs, and leave this one alone.
struct SealSlot {
  std::string reason;
};

struct SlotPolicy;

/// From the machine, which has a new configuration: its rules and attributes apply to the job that runs.
struct ReviseSlot {
  std::shared_ptr<const SlotPolicy> policy;
  std::shared_ptr<const classad::Ad> common;
};

/// From the machine, when it is going down: evict the job, and start no other.
struct VacateSlot {};

/// From the machine: kill what runs, tell no job, and reply `SlotClosed`.
struct CloseSlot {};

using SlotProtocol =
    Protocol<ActorKind::slot,  //
             From<Roles::submit, RunAttempt, StopAttempt, PauseAttempt, CheckpointTaken, StreamTaken,
                  ChirpAnswered, AdoptAttempt, SettleAttempts, PeekOutput>,
             FromThisNode<Chirp, ExtendClaim, DetachSlot, AttachSlot, ConditionsSeen, DrainSlot, PreemptSlot,
                          SealSlot, ReviseSlot, VacateSlot, CloseSlot>>;

}  // namespace kettle
