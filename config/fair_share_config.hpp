#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/binding_limit.hpp"
#include "messages/classad/expr.hpp"
#include "messages/time.hpp"

namespace kettle {

struct GroupConfig {
  /// In lower case. Every group above it is configured too.
  std::string name;
  /// Cores, or else a fraction of what the group above has left after its other children's cores.
  std::optional<double> quota_cores;
  std::optional<double> quota_fraction;
  bool accepts_surplus = false;
  std::optional<double> factor;
  /// "*" is everyone.
  std::vector<std::string> users;
  std::string set_at;
};

/// The most cores that each user may hold.
struct CeilingConfig {
  std::int64_t cores = 0;
  /// Empty for everyone.
  std::vector<std::string> users;
  /// Of a machine's ad: which machines count. Absent for all.
  std::optional<classad::Expr> machines;
  std::string set_at;
};

struct FairShareConfig {
  Configured<Duration> half_life{std::chrono::hours(24)};
  Configured<double> default_factor{1000};
  /// By user, or by "group.user".
  std::map<std::string, Configured<double>> factors;
  /// Of a slot's ad. Absent, it is the machine's cores times the larger of the slot's core and memory
  /// fractions.
  std::optional<classad::Expr> slot_cost;
  std::vector<GroupConfig> groups;
  std::vector<CeilingConfig> ceilings;
  /// By name in lower case. "set.*" is for each name in a set that has none of its own, and "*" for any
  /// other.
  std::map<std::string, Configured<double>> concurrency_limits;
  /// A job is long if it states a longer duration than this, or none.
  Configured<Duration> long_job{std::chrono::hours(1)};
  /// The fraction of the pool's cores that long jobs may hold.
  std::optional<Configured<double>> long_job_share;
  /// Of the running job's slot, with the waiting job as its target: whether a better priority may evict it.
  std::optional<classad::Expr> preempt;
  /// How long a wide job waits before a machine is emptied for it. Absent for never.
  Configured<std::optional<Duration>> reserve_after{std::chrono::minutes(10)};
};

}  // namespace kettle
