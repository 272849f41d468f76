#pragma once

#include <vector>

#include "config/submit/cluster.hpp"
#include "messages/claimant.hpp"

namespace kettle::scheduling {

/// Works out from a job's ad who is charged for it, and sees that its owner may charge them.
class Charging {
 public:
  /// The user who runs the node, and root, may name any user and any group.
  explicit Charging(std::uint32_t node_uid) : node_uid_(node_uid) {}

  /// All that `claimant_of` starts from.
  static std::vector<classad::Name> attributes();

  void set_groups(std::vector<GroupMembers> groups) { groups_ = std::move(groups); }
  [[nodiscard]] Result<Claimant> claimant_of(const classad::Ad& job, const Account& owner) const;
  /// Tries the first job of each `queue` statement. A later one that fails is held.
  [[nodiscard]] Result<> check(const submit::Cluster& cluster) const;

 private:
  [[nodiscard]] Result<> check_group(const Claimant& claimant, bool trusted) const;

  std::uint32_t node_uid_;
  std::vector<GroupMembers> groups_;
};

/// What a job takes of concurrency limits, from "db, licence:2.5".
Result<LimitAmounts> limits_of(const classad::Ad& job);

/// Adds `times` the amounts, and drops a name that comes to nothing.
void add_limits(LimitAmounts& total, const LimitAmounts& amounts, int times);

}  // namespace kettle::scheduling
