#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "config/submit/fault.hpp"
#include "config/submit/translation/rules.hpp"
#include "messages/job_status.hpp"

namespace kettle::submit {
namespace {

using classad::Expr;

void set_status(JobBuilder& job) {
  const bool held = job.boolean("hold").value_or(false);
  job.set("JobStatus"_attr, static_cast<int>(held ? JobStatus::held : JobStatus::idle));
  if (!held) return;
  job.set("HoldReason"_attr, "submitted on hold at user's request");
  job.set("HoldReasonCode"_attr, static_cast<int>(HoldCode::submitted_on_hold));
}

void set_notification(JobBuilder& job) {
  // In the order of HTCondor's numbers for them.
  constexpr std::array<std::string_view, 5> choices = {"Never", "Always", "Complete", "Error", "Start"};
  const std::string choice = job.text("notification").value_or("Never");
  const auto* found =
      std::ranges::find_if(choices, [&](auto each) { return equal_ignoring_case(each, choice); });
  if (found == choices.end()) refuse(quote(choice) + " is not Never, Always, Complete, Error or Start");
  job.set("JobNotification"_attr, found - choices.begin());
}

/// As the operand of an `||`.
std::string as_alternative(const Expr& expr) {
  const std::string text = to_text(expr);
  return text.find(" ? ") == std::string::npos ? text : "(" + text + ")";
}

std::optional<std::string> retries_end(JobBuilder& job) {
  const auto until = job.expression("retry_until");
  if (!until) return std::nullopt;
  const std::string text = as_alternative(*until);
  const classad::Value constant = job.expander().evaluate(text);
  if (constant.as_string()) refuse(quote(text) + " is neither an exit code nor a condition");
  const bool is_code = constant.type() == classad::Value::Type::integer;
  return is_code ? fmt::format("ExitCode =?= {}", to_text(constant)) : text;
}

void set_exit_policy(JobBuilder& job) {
  constexpr std::int64_t implied_retries = 2;
  const auto hold = job.expression("on_exit_hold");
  const auto remove = job.expression("on_exit_remove");
  const auto success_code = job.integer("success_exit_code");
  const auto until = retries_end(job);
  const auto retries = job.integer("max_retries");
  if (hold) job.set("OnExitHold"_attr, *hold);
  if (!retries && !until && !success_code) {
    if (remove) job.set("OnExitRemove"_attr, *remove);
    return;
  }
  if (!hold) job.set("OnExitHold"_attr, false);
  if (success_code) job.set("JobSuccessExitCode"_attr, *success_code);
  job.set("JobMaxRetries"_attr, retries.value_or(implied_retries));
  std::string done = "NumJobCompletions > JobMaxRetries || ExitCode =?= ";
  done += success_code ? "JobSuccessExitCode" : "0";
  if (until) append_piece(done, " || ", *until);
  if (remove) append_piece(done, " || ", as_alternative(*remove));
  job.set("OnExitRemove"_attr, job.parse(done));
}

void set_checkpoint(JobBuilder& job) {
  if (const auto code = job.integer("checkpoint_exit_code")) {
    job.set("SuccessCheckpointExitCode"_attr, *code);
    job.set("WantFTOnCheckpoint"_attr, true);
  }
}

std::optional<std::string> account_name(JobBuilder& job, std::string_view command) {
  auto name = job.text(command);
  if (name && std::ranges::any_of(*name, is_blank))
    refuse(quote(*name) + " holds a blank, which a name cannot");
  return name;
}

void set_accounting(JobBuilder& job) {
  const bool nice = job.boolean("nice_user").value_or(false);
  auto group = account_name(job, "accounting_group");
  const auto given_user = account_name(job, "accounting_group_user");
  // HTCondor marks a nice job only by this group, and so ignores `nice_user` beside another.
  if (nice && group) job.set("NiceUser"_attr, true);
  if (nice && !group) group = "nice-user";
  if (nice && !job.text("max_job_retirement_time")) job.set("MaxJobRetirementTime"_attr, 0);
  if (!group && !given_user) return;
  const std::string user = given_user.value_or(job.source().facts.owner.name);
  job.set("AcctGroupUser"_attr, user);
  job.set("AccountingGroup"_attr, group ? *group + "." + user : user);
  if (group) job.set("AcctGroup"_attr, *group);
}

void set_concurrency_limits(JobBuilder& job) {
  const auto expression = job.expression("concurrency_limits_expr");
  const auto given = job.text("concurrency_limits");
  if (given && expression) refuse("a job may have this or concurrency_limits_expr, but not both");
  if (expression) job.set("ConcurrencyLimits"_attr, *expression);
  if (!given) return;
  const std::string lower = to_lower(*given);
  std::vector<std::string_view> limits = split(lower, ", \t");
  std::ranges::sort(limits);
  std::string list;
  for (const std::string_view limit : limits) {
    if (!is_name(limit.substr(0, limit.find(':')))) refuse(quote(limit) + " is not `name` or `name:amount`");
    append_piece(list, ",", limit);
  }
  job.set("ConcurrencyLimits"_attr, list);
}

void set_deferral_defaults(JobBuilder& job) {
  constexpr int preparation_seconds = 300;
  const std::array triggers = {"DeferralTime"_attr, "CronMinute"_attr,     "CronHour"_attr,
                               "CronMonth"_attr,    "CronDayOfMonth"_attr, "CronDayOfWeek"_attr};
  if (std::ranges::none_of(triggers, [&job](classad::Name name) { return job.find(name) != nullptr; }))
    return;
  if (!job.text("deferral_window")) job.set("DeferralWindow"_attr, 0);
  if (!job.text("deferral_prep_time")) job.set("DeferralPrepTime"_attr, preparation_seconds);
}

}  // namespace

std::vector<Rule> policy_rules() {
  return {
      make_rule(set_status, "JobStatus HoldReason HoldReasonCode"),
      make_rule(set_notification, "JobNotification"),
      make_rule(set_exit_policy, "OnExitHold OnExitRemove JobMaxRetries JobSuccessExitCode"),
      make_rule(set_checkpoint, "SuccessCheckpointExitCode WantFTOnCheckpoint"),
      make_rule(set_accounting, "AcctGroup AcctGroupUser AccountingGroup MaxJobRetirementTime NiceUser"),
      make_rule(set_concurrency_limits, "ConcurrencyLimits"),
      make_rule(set_deferral_defaults, "DeferralWindow DeferralPrepTime"),
  };
}

}  // namespace kettle::submit
