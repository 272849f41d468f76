#pragma once

#include <vector>

#include "actors/accountant/usage.hpp"

namespace kettle::accounting {

/// The tree of groups that have quotas. Under the root and under each group is one more branch, for the jobs
/// that are in none of its children, with the quota that those leave.
class Quotas {
 public:
  /// Branches, from the top down. It is empty if no group has a quota.
  using Path = std::vector<std::size_t>;

  struct Branch {
    /// Null for the root, and for the branch of a group's own members.
    const GroupConfig* group = nullptr;
    std::vector<std::size_t> children;
    double quota = 0;
    /// The cores that count when branches are compared.
    std::int64_t cores = 0;
  };

  explicit Quotas(SharedConfig config);

  void set_pool_cores(std::int64_t cores);
  void add(const Path& path, std::int64_t cores);

  [[nodiscard]] Path path_of(const std::string& group) const;
  [[nodiscard]] const Branch& branch(std::size_t index) const { return branches_[index]; }
  /// Null unless the group has a quota.
  [[nodiscard]] const Branch* find(const std::string& group) const;

 private:
  /// The branch of this group, or of the nearest above it that has one.
  [[nodiscard]] std::size_t nearest(std::string group) const;
  void add_branch(std::size_t parent, const GroupConfig* group);

  SharedConfig config_;
  /// Each comes after its parent, and a parent's last child is for its own members.
  std::vector<Branch> branches_{1};
  std::vector<std::size_t> parents_{0};
  std::map<std::string, std::size_t> by_name_;
};

}  // namespace kettle::accounting
