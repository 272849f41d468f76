#pragma once

#include "actors/machine/rules.hpp"
#include "actors/slot/run.hpp"

namespace kettle {

/// Applies the machine's wishes to a slot's jobs: whether the next may start, and when the one that runs is
/// suspended, retired, vacated or killed.
class Warden {
 public:
  /// It keeps the slot's ads up to date.
  explicit Warden(SlotSetup& slot);

  /// These take effect at the next `watch`.
  void conditions_changed();
  void policy_changed();
  void displace(PreemptSlot order);

  void seal(std::string reason) { sealed_ = std::move(reason); }
  /// The machine hears of it with the next change of activity, which spares a short job a message.
  void job_worked() { job_worked_ = true; }

  /// `run` is null while the slot is idle.
  void drain(Context& context, DrainSlot order, Run* run);
  void shut_down(Context& context, Run* run);

  [[nodiscard]] std::optional<std::string> objection_to(Context& context, const classad::Ad& job);
  void job_begins(Context& context, JobId job);
  /// Call it whenever anything has happened to the slot. It costs next to nothing while no rule is due.
  void watch(Context& context, Run& run);
  void fall_idle(Context& context);

 private:
  [[nodiscard]] const MachinePolicy& policy() const { return slot_.policy->rules; }
  void preempt(std::string reason);
  void apply_rules(Context& context, Run& run);
  void retire(Context& context, Run& run);
  void vacate(Context& context, Run& run, Duration grace);
  void hurry(Context& context, Run& run);
  [[nodiscard]] Duration retirement_left(Context& context, const classad::Ad& job);
  [[nodiscard]] Activity activity_of(const Run& run) const;
  [[nodiscard]] bool is_draining() const { return drain_.manner != DrainManner::cancel; }
  [[nodiscard]] bool is_preempted() const { return preempted_ || displaced_; }
  [[nodiscard]] const std::string& reason() const;
  void enter(Context& context, Activity activity);
  /// Brings the attributes that rules read up to date, at most once a second.
  void refresh_conditions(UnixSeconds now);
  [[nodiscard]] classad::Ad present_ad(const Context& context);

  SlotSetup& slot_;
  RuleReader rules_;
  std::optional<UnixSeconds> refreshed_at_;
  Occupation occupation_;

  DrainSlot drain_{DrainManner::cancel};
  /// Why the claim is to end, whatever becomes of the draining.
  std::optional<std::string> preempted_;
  /// Why the manager wants it to end, which the manager may take back.
  std::optional<std::string> displaced_;
  /// Why it is to start no other job.
  std::optional<std::string> sealed_;
  bool job_worked_ = false;

  // Of the job that runs.
  bool rules_are_due_ = false;
  bool is_suspended_ = false;
  /// Its start, put off by the time that it has spent suspended.
  Instant running_since_;
  Instant entered_activity_;
};

}  // namespace kettle
