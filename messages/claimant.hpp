#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/fields.hpp"

namespace kettle {

/// Amounts of concurrency limits, by name in lower case.
using LimitAmounts = std::map<std::string, double>;

/// Who is charged for a class of jobs, and what else they hold while they run. The scheduler vouches for it.
struct Claimant {
  /// The job's owner, or its `accounting_group_user`. Ceilings are theirs, whatever the group.
  std::string user;
  /// In lower case, with dots between its levels. Empty for none.
  std::string group;
  bool is_nice = false;
  LimitAmounts limits;
  /// `allowed_execute_duration`, else `allowed_job_duration`.
  std::optional<std::int64_t> duration_seconds;

  /// The name that has a priority: "ada", "physics.ada" or "nice-user.ada".
  [[nodiscard]] std::string submitter() const {
    return (is_nice ? "nice-user." : "") + (group.empty() ? user : group + "." + user);
  }
  bool operator==(const Claimant&) const = default;
  KETTLE_FIELDS(user, group, is_nice, limits, duration_seconds)
};

/// A configured group, and who may charge it.
struct GroupMembers {
  std::string group;
  /// "*" is everyone.
  std::vector<std::string> users;
  std::string set_at;
  KETTLE_FIELDS(group, users, set_at)
};

}  // namespace kettle
