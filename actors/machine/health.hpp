#pragma once

#include <map>

#include "messages/machine.hpp"
#include "messages/set_aside.hpp"
#include "runtime/actor/context.hpp"

namespace kettle {

/// Counts the jobs that fail through the machine's fault. After a few in a row it rests, then tries one
/// claim, and rests twice as long if that fails too.
///
/// A fault that a job could have caused, or that only some jobs meet, counts only where that job's owner is
/// concerned, so that nobody can close a good machine to others.
class Health {
 public:
  static constexpr Duration first_rest = std::chrono::seconds(10);
  static constexpr Duration longest_rest = std::chrono::minutes(30);
  /// A job that has not failed by then lets others in, though a single fault still brings the next rest.
  static constexpr Duration trial_time = std::chrono::minutes(1);

  /// Returns the rest that this begins, if it does.
  std::optional<SetAside> job_failed(Context& context, const ClaimTerms& claim, const MachineFault& fault);
  void job_worked(const ClaimTerms& claim);
  void claim_granted(Context& context, const ClaimTerms& claim);
  void claim_closed(ClaimId claim);
  void start_afresh();
  void wake(Context& context);

  [[nodiscard]] bool turns_away(const std::string& owner) const;
  /// Those whom it turns away, if that has changed since the last call.
  std::optional<std::vector<SetAside>> take_news();

 private:
  enum class Phase : std::uint8_t { open, resting, awaiting_trial, on_trial };

  struct Streak {
    SetAside shown;
    Phase phase = Phase::open;
    Duration last_rest{};
    /// Of a rest or a trial.
    Instant ends;
    ClaimId tried;

    [[nodiscard]] bool turns_away() const { return phase == Phase::resting || phase == Phase::on_trial; }
    /// A claim from before the rest says nothing of how the machine is now.
    [[nodiscard]] bool is_judged_by(ClaimId claim) const {
      return phase == Phase::open || (phase == Phase::on_trial && claim == tried);
    }
  };

  void enter(Streak& streak, Phase phase);

  /// By user, with the empty name for everyone.
  std::map<std::string, Streak> streaks_;
  bool has_news_ = false;
};

}  // namespace kettle
