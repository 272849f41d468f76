#include "actors/machine/rules.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "messages/machine.hpp"

namespace kettle {
namespace {

struct RuleFacts {
  const char* name;
  MachinePolicy::Rule MachinePolicy::*member;
  const char* fallback = "false";
};

/// In the order of `PolicyRule`.
constexpr auto rules = std::to_array<RuleFacts>({{"start", &MachinePolicy::start},
                                                 {"suspend", &MachinePolicy::suspend},
                                                 {"continue", &MachinePolicy::resume},
                                                 {"preempt", &MachinePolicy::preempt},
                                                 {"kill", &MachinePolicy::kill},
                                                 {"rank", &MachinePolicy::rank, "0"},
                                                 {"retirement", &MachinePolicy::retirement, "0"}});

const RuleFacts& facts_of(PolicyRule rule) { return rules.at(static_cast<std::size_t>(rule)); }

bool is_off(const MachinePolicy::Rule& rule) { return rule.value == classad::Expr(false); }

}  // namespace

bool watches_jobs(const MachinePolicy& policy) { return !is_off(policy.suspend) || !is_off(policy.preempt); }

classad::Ad with_policy(classad::Ad description, const MachinePolicy& policy) {
  description.set("Requirements"_attr, classad::parse("START").value());
  description.set("Start"_attr, policy.start.value);
  description.set("StartSetAt"_attr, policy.start.set_at);
  description.set("Suspend"_attr, policy.suspend.value);
  description.set("Rank"_attr, policy.rank.value);
  description.set("MaxJobRetirementTime"_attr, policy.retirement.value);
  return description;
}

std::string describe_rule(const MachinePolicy& policy, PolicyRule rule) {
  return fmt::format("{} ({})", facts_of(rule).name, (policy.*facts_of(rule).member).set_at);
}

std::string describe_failure(const MachinePolicy& policy, PolicyRule rule) {
  return fmt::format(
      "the policy {} evaluates to an error, or to no number or boolean, which counts as {}: {}",
      describe_rule(policy, rule), facts_of(rule).fallback, to_text((policy.*facts_of(rule).member).value));
}

double RuleReader::number(Context& context, PolicyRule rule, const classad::Ad& slot,
                          const classad::Ad* job) {
  const classad::Value value = classad::evaluate((policy_->*facts_of(rule).member).value, slot,
                                                 {.now = context.now().wall, .target = job});
  if (const auto number = value.as_real(); number && !std::isnan(*number)) return *number;
  const auto index = static_cast<std::size_t>(rule);
  if (!value.is_undefined() && !reported_[index]) {
    reported_.set(index);
    context.send(Proxy<MachineProtocol>{}, RuleFailed{rule});
  }
  return 0;
}

}  // namespace kettle
