#include "actors/machine/health.hpp"

#include <algorithm>

#include "messages/text.hpp"
#include "runtime/log.hpp"

namespace kettle {
namespace {

constexpr std::size_t most_users = 64;
constexpr std::size_t longest_error = 400;

std::string whose_jobs(const SetAside& aside) {
  return aside.user.empty() ? "jobs" : printable(aside.user) + "'s jobs";
}

}  // namespace

std::optional<SetAside> Health::job_failed(Context& context, const ClaimTerms& claim,
                                           const MachineFault& fault) {
  const bool concerns_all = fault.scope == MachineFault::Scope::everyone;
  if (!concerns_all && claim.owner.empty()) return std::nullopt;
  if (!concerns_all && !streaks_.contains(claim.owner) && streaks_.size() >= most_users) {
    const auto is_spare = [](const auto& entry) {
      return !entry.first.empty() && !entry.second.turns_away();
    };
    if (std::erase_if(streaks_, is_spare) == 0) return std::nullopt;
  }
  const std::string user = concerns_all ? "" : claim.owner;
  Streak& streak = streaks_[user];
  if (!streak.is_judged_by(claim.claim)) return std::nullopt;
  streak.shown = {user, streak.shown.failures + 1, printable(fault.error.substr(0, longest_error))};
  if (streak.shown.failures < failures_to_set_aside) return std::nullopt;

  streak.last_rest = std::clamp(2 * streak.last_rest, first_rest, longest_rest);
  const std::int64_t seconds = streak.last_rest / std::chrono::seconds(1);
  streak.shown.until = context.now().wall + seconds;
  streak.ends = context.now().steady + streak.last_rest;
  enter(streak, Phase::resting);
  log::warning("set aside for {} s, since {} of {} in a row have failed here: {}", seconds,
               streak.shown.failures, user.empty() ? "the jobs" : whose_jobs(streak.shown),
               streak.shown.last_error);
  return streak.shown;
}

void Health::job_worked(const ClaimTerms& claim) {
  std::erase_if(streaks_, [&](const auto& entry) {
    const Streak& streak = entry.second;
    if (!streak.shown.covers(claim.owner) || !streak.is_judged_by(claim.claim)) return false;
    if (streak.shown.failures >= failures_to_set_aside)
      log::info("{} work here again", whose_jobs(streak.shown));
    has_news_ |= streak.turns_away();
    return true;
  });
}

void Health::claim_granted(Context& context, const ClaimTerms& claim) {
  for (auto& [user, streak] : streaks_) {
    if (streak.phase != Phase::awaiting_trial || !streak.shown.covers(claim.owner)) continue;
    streak.tried = claim.claim;
    streak.ends = context.now().steady + trial_time;
    streak.shown.until.reset();
    enter(streak, Phase::on_trial);
  }
}

void Health::claim_closed(ClaimId claim) {
  for (auto& [user, streak] : streaks_) {
    if (streak.phase == Phase::on_trial && streak.tried == claim) enter(streak, Phase::awaiting_trial);
  }
}

void Health::start_afresh() {
  has_news_ |= !streaks_.empty();
  streaks_.clear();
}

void Health::wake(Context& context) {
  for (auto& [user, streak] : streaks_) {
    if (!streak.turns_away()) continue;
    if (context.now().steady < streak.ends) {
      context.wake_at(streak.ends);
    } else {
      enter(streak, streak.phase == Phase::resting ? Phase::awaiting_trial : Phase::open);
    }
  }
}

bool Health::turns_away(const std::string& owner) const {
  return std::ranges::any_of(streaks_, [&](const auto& entry) {
    return entry.second.turns_away() && entry.second.shown.covers(owner);
  });
}

std::optional<std::vector<SetAside>> Health::take_news() {
  if (!std::exchange(has_news_, false)) return std::nullopt;
  std::vector<SetAside> all;
  for (const auto& [user, streak] : streaks_) {
    if (streak.turns_away()) all.push_back(streak.shown);
  }
  return all;
}

void Health::enter(Streak& streak, Phase phase) {
  streak.phase = phase;
  has_news_ = true;
}

}  // namespace kettle
