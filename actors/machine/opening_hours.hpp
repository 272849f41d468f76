#pragma once

#include <vector>

#include "config/machine_config.hpp"
#include "messages/classad/ad.hpp"
#include "messages/conditions.hpp"

namespace kettle {

/// Finds when the clock alone opens and closes a machine, by trying its policy at each minute ahead with no
/// job, nobody at the keyboard and no load. It is closed while `start` is false, or `suspend` or `preempt`
/// true.
class OpeningHours {
 public:
  static constexpr UnixSeconds horizon = UnixSeconds{14} * 86'400;

  /// `slot` is the partitionable one, with nothing carved from it.
  OpeningHours(const MachinePolicy& policy, classad::Ad slot, UnixSeconds now);

  [[nodiscard]] bool follow_the_clock() const { return start_ || !interruptions_.empty(); }
  /// No minute is tried twice, unless the clock is set back.
  Opening at(UnixSeconds now);

 private:
  bool is_open(UnixSeconds time);
  void look_further();

  classad::Ad unclaimed_;
  classad::Ad busy_;
  /// Only rules that read the clock.
  std::optional<classad::Expr> start_;
  std::vector<classad::Expr> interruptions_;

  /// What is known: whether it is open at `from_`, and each change after that until `through_`.
  UnixSeconds from_ = 0;
  UnixSeconds through_ = 0;
  bool begins_open_ = true;
  std::vector<UnixSeconds> changes_;
};

}  // namespace kettle
