// What users ask of the negotiator. Any request may get an `Error` in place of its `Reply`. A node that is
// not the manager passes on those that are not for administrators.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/draining.hpp"
#include "messages/explanations.hpp"
#include "messages/time.hpp"

namespace kettle {

struct SubmitterUsage {
  /// As `Claimant::submitter` has it, or a group's name.
  std::string name;
  bool is_group = false;
  std::string group;
  /// The decayed average of `cost_in_use`, and at least 0.5. Times the factor it is the effective priority.
  double real_priority = 0;
  double factor = 0;
  std::int64_t cores_in_use = 0;
  std::uint32_t slots_in_use = 0;
  double cost_in_use = 0;
  double accumulated_cost_seconds = 0;
  UnixSeconds first_used = 0;
  UnixSeconds last_used = 0;
  std::uint64_t waiting_jobs = 0;
  /// In cores: a user's over the whole pool, and a group's as it stands now.
  std::optional<double> ceiling;
  std::optional<double> quota;
  bool accepts_surplus = false;
  KETTLE_FIELDS(name, is_group, group, real_priority, factor, cores_in_use, slots_in_use, cost_in_use,
                accumulated_cost_seconds, first_used, last_used, waiting_jobs, ceiling, quota,
                accepts_surplus)
};

struct UsagePage {
  /// The manager's name, which stands after the `@` in the names that `condor_userprio` prints.
  NodeName domain;
  std::vector<SubmitterUsage> submitters;
  std::optional<std::string> next;
  KETTLE_MESSAGE(UsagePage, domain, submitters, next)
};

/// Lists usage as of this moment, in order of name, a page at a time.
struct QueryUsage {
  using Reply = UsagePage;
  std::string from;
  KETTLE_MESSAGE(QueryUsage, from)
};

/// From an administrator. The reply follows the commit, and a duplicate changes nothing more.
struct EditUsage {
  using Reply = Done;
  /// Empty for everyone.
  std::string submitter;
  /// It outlasts restarts, and comes before the configuration's.
  std::optional<double> factor;
  std::optional<double> real_priority;
  bool resets_usage = false;
  /// Drops the record, and so any factor that was set.
  bool forgets = false;
  KETTLE_MESSAGE(EditUsage, submitter, factor, real_priority, resets_usage, forgets)
};

struct ClassExplained {
  ClassId id;
  /// The one to name first comes first. None means that it is being matched at this moment.
  std::vector<BindingLimit> limits;
  KETTLE_FIELDS(id, limits)
};

struct ClassesExplained {
  /// In the order asked. One that the negotiator does not know, or had no time for, is left out.
  std::vector<ClassExplained> classes;
  KETTLE_MESSAGE(ClassesExplained, classes)
};

/// Asks what keeps these classes' waiting jobs from machines. The ids are from `JobsExplained`.
struct ExplainClasses {
  using Reply = ClassesExplained;
  NodeName scheduler;
  std::vector<ClassId> classes;
  KETTLE_MESSAGE(ExplainClasses, scheduler, classes)
};

struct PoolExplained {
  std::uint64_t waiting_jobs = 0;
  /// Those that hold back most come first. In a pool with very many classes, the smallest are left out.
  std::vector<CountedLimit> limits;
  KETTLE_MESSAGE(PoolExplained, waiting_jobs, limits)
};

struct ExplainPool {
  using Reply = PoolExplained;
  KETTLE_MESSAGE(ExplainPool, )
};

/// From an administrator. The reply says that the order has gone to the machine, whose ad then shows it.
struct DrainMachine {
  using Reply = Done;
  NodeName machine;
  Drain order;
  KETTLE_MESSAGE(DrainMachine, machine, order)
};

}  // namespace kettle
