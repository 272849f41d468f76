#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <variant>

#include "actors/slot/process_spec.hpp"
#include "actors/transfer/receiver.hpp"
#include "messages/job.hpp"
#include "messages/slot.hpp"

namespace kettle {

/// What is the same for every slot of a machine.
struct SlotPolicy {
  NodeName machine;
  std::filesystem::path sandboxes;
  std::string file_system_domain;
  /// The user who runs the node.
  Account node_account;
  std::uint32_t first_slot_uid = 0;
  Duration max_vacate_time{};
};

struct SlotSetup {
  std::shared_ptr<const SlotPolicy> policy;
  ClaimId claim;
  /// From 1, and reused once the slot has closed.
  std::uint32_t number = 0;
  LinkId control;
  LinkId transfers;
  classad::Ad ad;
  /// The partitionable slot as the claim found it. Each job must still match that.
  classad::Ad matched_against;
  Instant lease_ends;
};

/// Takes each attempt of a claim from a new sandbox, through its inputs and its process, to its outputs.
/// The next attempt begins while the last one's outputs are still on their way.
class Slot {
 public:
  using Protocol = SlotProtocol;
  using Replies = TypeList<SandboxMade, FilesReceived, ProcessStarted, ProcessEnded, LaunchFailed,
                           SandboxRemoved, TailData, Error>;

  /// Attempts that wait behind a job which has run this long are handed back, to run somewhere else.
  static constexpr Duration longest_wait = std::chrono::milliseconds(250);

  explicit Slot(SlotSetup setup) : setup_(std::move(setup)) {}

  void handle(Context& context, RunAttempt attempt);
  void handle(Context& context, StopAttempt stop);
  void handle(Context& context, DiscardOutputs discard);
  void handle(Context& context, const PeekOutput& peek);
  void handle(Context& context, ExtendClaim extension);
  void handle(Context& context, VacateSlot vacate);
  void handle(Context& context, CloseSlot close);

  void handle(Context& context, const SandboxMade& made);
  void handle(Context& context, FilesReceived received);
  void handle(Context& context, ProcessStarted started);
  void handle(Context& context, const ProcessEnded& ended);
  void handle(Context& context, const LaunchFailed& failure);
  void handle(Context& context, SandboxRemoved removed);
  void handle(Context& context, TailData data);
  void handle(Context& context, Error error);
  void wake(Context& context);

 private:
  struct Attempt {
    RunAttempt order;
    Proxy<JobProtocol> job;
  };

  struct MakingSandbox {};
  struct ReceivingInputs {
    Proxy<FileReceiverProtocol> receiver;
  };
  struct Launched {};

  struct Current : Attempt {
    Instant began;
    Account account;
    std::filesystem::path sandbox;
    ProcessPaths paths;
    std::variant<MakingSandbox, ReceivingInputs, Launched> stage;
    WriteFinished inputs;
    bool stopping = false;
  };

  struct Finished {
    std::filesystem::path sandbox;
    Proxy<FileSenderProtocol> outputs;
  };

  enum class Mode : std::uint8_t { open, vacating, closing };

  [[nodiscard]] bool is_from_claimant(const Context& context) const;
  [[nodiscard]] Account account_for(const RunAttempt& attempt) const;
  [[nodiscard]] std::optional<std::string> objection_to(const Context& context,
                                                        const RunAttempt& attempt) const;

  void advance(Context& context);
  void begin(Context& context, Attempt attempt);
  void launch(Context& context);
  void stop_current(Context& context, Duration longest_grace);
  /// Reports the current attempt, removes its sandbox unless its outputs are there, and moves on.
  void end_current(Context& context, AttemptEnd end);
  void report(Context& context, const Attempt& attempt, AttemptEnd end) const;
  void hand_back_waiting(Context& context);
  void discard(Context& context, const Finished& finished);
  void remove_sandbox(Context& context, const std::filesystem::path& sandbox, Proxy<DiskProtocol> disk);
  void answer_peek(Context& context, OutputPeeked answer);

  SlotSetup setup_;
  Mode mode_ = Mode::open;
  Turn next_turn_;
  /// An empty entry is a turn that was handed back, and is to be passed over.
  std::map<Turn, std::optional<Attempt>> waiting_;
  std::optional<Current> current_;
  std::map<Turn, Finished> finished_;
  std::deque<Proxy<JobProtocol>> peekers_;
  std::size_t removals_ = 0;
  bool shown_busy_ = false;
};

}  // namespace kettle
