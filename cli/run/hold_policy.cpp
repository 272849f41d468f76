#include "cli/run/hold_policy.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/classad/evaluate.hpp"
#include "messages/job_status.hpp"

namespace kettle::cli {
namespace {

using classad::Ad;
using classad::Expr;

bool is_false_for_ever(const Expr& clause, const Ad& job, UnixSeconds now) {
  classad::Trace trace;
  return !evaluate(clause, job, {.now = now, .trace = &trace}).is_true() && !trace.volatile_result;
}

/// The times that are tried are a second apart at first, and then a sixteenth further off each.
bool comes_true(const Expr& policy, const Ad& job, UnixSeconds now) {
  constexpr std::int64_t horizon = std::int64_t{10} * 365 * 86400;
  const auto rules_it_out = [&](const Expr& clause) { return is_false_for_ever(clause, job, now); };
  if (std::ranges::any_of(classad::clauses(policy), rules_it_out)) return false;
  for (std::int64_t ahead = 0; ahead < horizon; ahead += 1 + ahead / 16) {
    if (evaluate(policy, job, {.now = now + ahead, .seed = static_cast<std::uint64_t>(ahead)}).is_true())
      return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> policy_that_lifts(const Ad& held_job, UnixSeconds now) {
  const auto if_it_acts = [&](std::string_view command, classad::Name name) -> std::optional<std::string> {
    const Expr* policy = held_job.find(name);
    if (policy == nullptr || !comes_true(*policy, held_job, now)) return std::nullopt;
    return fmt::format("{} = {}", command, classad::to_text(*policy));
  };
  // What a person has held, only a person releases.
  if (classad::integer_of("HoldReasonCode"_attr, held_job) != static_cast<int>(HoldCode::user_request)) {
    if (auto release = if_it_acts("periodic_release", "PeriodicRelease"_attr)) return release;
  }
  return if_it_acts("periodic_remove", "PeriodicRemove"_attr);
}

}  // namespace kettle::cli
