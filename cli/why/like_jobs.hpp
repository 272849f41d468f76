#pragma once

#include <string>
#include <vector>

#include "messages/classad/ad.hpp"
#include "messages/ids.hpp"

namespace kettle::cli {

/// Jobs of one cluster that one answer will do for.
struct LikeJobs {
  /// The one to look into: the first, or of held jobs the one that used the most memory.
  JobId example;
  std::uint64_t count = 0;
  /// The lowest and highest, and the first few.
  Proc first = 0;
  Proc last = 0;
  std::vector<Proc> some;
  /// What they have in common.
  classad::Ad likeness;
  double most_memory = 0;
};

/// Sorts a cluster's jobs into a few groups. Those that fall outside them are only counted.
class LikeJobGroups {
 public:
  static constexpr std::size_t most_groups_in_a_state = 8;

  /// All that `add` needs.
  static std::vector<std::string> attributes_read();
  void add(const classad::Ad& job);

  [[nodiscard]] const std::vector<LikeJobs>& groups() const { return groups_; }
  [[nodiscard]] std::uint64_t others() const { return others_; }
  /// The words that name a group's jobs to `kettle qedit` and `kettle release`, quoted for a shell.
  [[nodiscard]] std::string words_for(const LikeJobs& group) const;

 private:
  std::vector<LikeJobs> groups_;
  std::uint64_t others_ = 0;
  std::uint64_t unfinished_ = 0;
};

}  // namespace kettle::cli
