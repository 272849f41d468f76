#pragma once

#include <memory>
#include <optional>
#include <variant>

#include "actors/transfer/receiver.hpp"
#include "messages/scheduler.hpp"
#include "messages/slot.hpp"

namespace kettle {

struct JobSetup {
  /// All but `transfers_files` and `inputs`, which the job actor settles.
  RunAttempt attempt;
  NodeName machine;
  Proxy<SlotProtocol> slot;
  std::shared_ptr<const classad::Ad> slot_ad;
  LinkId transfers;
};

/// One attempt, as the submit host sees it: it offers the inputs, follows the run, fetches the outputs,
/// applies the job's policy, and tells the scheduler the verdict.
class Job {
 public:
  using Protocol = JobProtocol;
  using Replies = TypeList<FilesReceived, Error>;

  explicit Job(JobSetup setup) : setup_(std::move(setup)), ad_(setup_.attempt.ad) {}

  void start(Context& context);
  void handle(Context& context, AttemptStarted started);
  void handle(Context& context, const AttemptEnded& ended);
  void handle(Context& context, const FilesReceived& received);
  void handle(Context& context, AbandonAttempt abandon);
  void handle(Context& context, RecallAttempt recall) const;
  void handle(Context& context, SlotLost lost);
  void handle(Context& context, const EditJobs& edit);
  void handle(Context& context, TailJob tail) const;
  void handle(Context& context, OutputPeeked peeked) const;
  /// The attempt could not be sent.
  void handle(Context& context, const Error& error);

 private:
  struct Sent {};
  struct Running {};
  struct Fetching {
    Exited exited;
    Proxy<FileReceiverProtocol> receiver;
  };

  [[nodiscard]] bool is_from_slot(const Context& context) const;
  void take_exit(Context& context, const Exited& exited);
  void conclude_exit(Context& context, const Exited& exited, const FilesReceived& outputs);
  void report(Context& context, AttemptOver over);
  void end(Context& context) const;

  JobSetup setup_;
  /// Kept up with the run and with edits, for the policy to read.
  classad::Ad ad_;
  std::variant<Sent, Running, Fetching> stage_;
  bool abandoned_ = false;
  std::optional<Proxy<FileSenderProtocol>> inputs_;
};

}  // namespace kettle
