#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "actors/scheduler/lifecycle.hpp"
#include "messages/slot.hpp"

namespace kettle::scheduling {

struct WorkerLinks {
  LinkId control;
  LinkId transfers;
};

/// A claim as its machine granted it.
struct Grant {
  ClaimId claim;
  ClassId job_class;
  NodeName machine;
  WorkerLinks links;
  Instance slot;
  std::shared_ptr<const classad::Ad> slot_ad;
  /// It gets the job that it was matched for, and no more.
  bool revoked = false;
};

/// Keeps claims supplied with the jobs of their class, and frees each as soon as it has none.
///
/// An attempt must be committed before it starts. So that a slot of short jobs does not wait for the disk
/// between them, its claim is given several attempts at once. Those that wait still show as idle.
class Dispatcher {
 public:
  Dispatcher(JobQueue& queue, Lifecycle& lifecycle, Journal& journal, std::string file_system_domain,
             Duration lease)
      : queue_(queue),
        lifecycle_(lifecycle),
        journal_(journal),
        file_system_domain_(std::move(file_system_domain)),
        lease_(lease) {}

  /// It takes over the caller's hold on the class.
  void add(Grant grant);
  void revoke(Context& context, ClaimId claim);
  /// No claim gets another job, and each gives back those that wait.
  void retire_all(Context& context);
  /// Drops a machine's claims, and returns the jobs whose attempts are left unsettled.
  std::vector<JobId> lose(Context& context, const NodeName& machine);

  void handle(Context& context, const AttemptRunning& running);
  void handle(const SlotFreed& freed);
  void handle(Context& context, TailAnswered answered);
  void handle(Context& context, const AttemptOver& over);

  // These do nothing for a job that has no attempt here.
  void abandon(Context& context, JobId job);
  void edited(Context& context, JobId job, const classad::Ad& attributes);
  /// The sender is answered in the end, whatever becomes of the attempt.
  void tail(Context& context, const TailJob& request);

  void refill(Context& context);
  /// Machines whose slots would not take a job that they were matched with.
  std::set<NodeName> take_refusers() { return std::exchange(refusers_, {}); }
  [[nodiscard]] bool has_claim(ClaimId claim) const { return claims_.contains(claim); }
  [[nodiscard]] bool has_claims_on(const NodeName& machine) const;

 private:
  struct Claim : Grant {
    std::set<JobId> attempts;
    /// Those that have left the slot, and only fetch their outputs.
    std::size_t finishing = 0;
    /// How many others it may have at once.
    std::size_t depth = 1;
    Turn next_turn;
    bool has_had_a_job = false;
    bool retiring = false;

    [[nodiscard]] std::size_t in_slot() const { return attempts.size() - finishing; }
  };

  struct Attempt {
    AttemptNumber number;
    ClaimId claim;
    /// Absent until the attempt is committed.
    std::optional<Proxy<JobProtocol>> actor;
    /// Its job was held or removed, so whatever it reports is ignored.
    bool abandoned = false;
    bool recalled = false;
    bool finishing = false;
    std::vector<Origin> tail_askers;
  };

  bool reserve_next(Context& context, Claim& claim);
  void launch(Context& context, JobId job, AttemptNumber number, classad::Ad ad);
  void recall(Context& context, JobId job);
  void recall_all(Context& context, const Claim& claim);
  Attempt* find(JobId job, AttemptNumber number);
  void forget(Context& context, JobId job);
  static void turn_away(Context& context, const std::vector<Origin>& tail_askers, JobId job);

  JobQueue& queue_;
  Lifecycle& lifecycle_;
  Journal& journal_;
  std::string file_system_domain_;
  Duration lease_;
  std::map<ClaimId, Claim> claims_;
  std::map<JobId, Attempt> attempts_;
  /// Claims that may have room for an attempt, or nothing left to do.
  std::set<ClaimId> to_refill_;
  std::set<NodeName> refusers_;
};

}  // namespace kettle::scheduling
