#pragma once

#include <bitset>

#include "config/machine_config.hpp"
#include "messages/classad/ad.hpp"
#include "messages/conditions.hpp"
#include "runtime/actor/context.hpp"

namespace kettle {

/// How often rules are applied while their verdicts can change unannounced. It is HTCondor's interval.
inline constexpr Duration policy_interval = std::chrono::seconds(5);

inline bool is_constant(const MachinePolicy::Rule& rule) { return rule.value.literal() != nullptr; }

/// Whether the policy can suspend or preempt a job.
bool watches_jobs(const MachinePolicy& policy);

/// Adds the rules that matching reads.
classad::Ad with_policy(classad::Ad description, const MachinePolicy& policy);

/// "preempt (/etc/kettle.toml:12)"
std::string describe_rule(const MachinePolicy& policy, PolicyRule rule);
std::string describe_failure(const MachinePolicy& policy, PolicyRule rule);

/// Evaluates rules for a slot and a job, which may be null. What is not a number or a boolean counts as 0 or
/// false, and unless it is `undefined` the machine hears of the first.
class RuleReader {
 public:
  explicit RuleReader(const MachinePolicy& policy) : policy_(&policy) {}

  double number(Context& context, PolicyRule rule, const classad::Ad& slot, const classad::Ad* job);
  bool holds(Context& context, PolicyRule rule, const classad::Ad& slot, const classad::Ad* job) {
    return number(context, rule, slot, job) != 0;
  }
  /// For a rule that has been evaluated as part of something else.
  void check(Context& context, PolicyRule rule, const classad::Ad& slot, const classad::Ad* job) {
    number(context, rule, slot, job);
  }

 private:
  const MachinePolicy* policy_;
  std::bitset<8> reported_;
};

}  // namespace kettle
