#include "actors/accountant/quotas.hpp"

#include <algorithm>

namespace kettle::accounting {

Quotas::Quotas(SharedConfig config) : config_(std::move(config)) {
  // In order of name, a group comes after those above it.
  std::map<std::string, const GroupConfig*> groups;
  for (const GroupConfig& group : config_->groups) {
    if (group.quota_cores || group.quota_fraction) groups.emplace(group.name, &group);
  }
  if (groups.empty()) return;
  for (const auto& [name, group] : groups) {
    add_branch(nearest(name), group);
    by_name_[name] = branches_.size() - 1;
  }
  for (std::size_t index = 0; index <= groups.size(); ++index) add_branch(index, nullptr);
  set_pool_cores(0);
}

void Quotas::set_pool_cores(std::int64_t cores) {
  branches_.front().quota = static_cast<double>(cores);
  for (const Branch& parent : branches_) {
    double left = parent.quota;
    double fractions = 0;
    for (const std::size_t child : parent.children) {
      if (const GroupConfig* group = branches_[child].group) {
        left -= group->quota_cores.value_or(0);
        fractions += group->quota_fraction.value_or(0);
      }
    }
    left = std::max(left, 0.0);
    for (const std::size_t child : parent.children) {
      const GroupConfig* group = branches_[child].group;
      branches_[child].quota = group == nullptr
                                   ? left * std::max(1 - fractions, 0.0)
                                   : group->quota_cores.value_or(left * group->quota_fraction.value_or(0) /
                                                                 std::max(fractions, 1.0));
    }
  }
}

void Quotas::add(const Path& path, std::int64_t cores) {
  for (const std::size_t index : path) branches_[index].cores += cores;
}

Quotas::Path Quotas::path_of(const std::string& group) const {
  Path path;
  if (by_name_.empty()) return path;
  for (std::size_t index = branches_[nearest(group)].children.back(); index != 0; index = parents_[index])
    path.insert(path.begin(), index);
  return path;
}

const Quotas::Branch* Quotas::find(const std::string& group) const {
  const auto found = by_name_.find(group);
  return found != by_name_.end() ? &branches_[found->second] : nullptr;
}

std::size_t Quotas::nearest(std::string group) const {
  for (; !group.empty(); group = group_above(group)) {
    if (const auto found = by_name_.find(group); found != by_name_.end()) return found->second;
  }
  return 0;
}

void Quotas::add_branch(std::size_t parent, const GroupConfig* group) {
  branches_[parent].children.push_back(branches_.size());
  branches_.push_back({group});
  parents_.push_back(parent);
}

}  // namespace kettle::accounting
