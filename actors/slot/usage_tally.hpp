#pragma once

#include <optional>

#include "runtime/process/protocol.hpp"

namespace kettle {

/// Sums what a run has used over the processes that checkpoints divide it into, and says when that is worth
/// telling the submit host, for which each report is a commit.
class UsageTally {
 public:
  /// Each replaces the last sample of the process that is running.
  void take(const ProcessSampled& sampled);
  void take(const ProcessEnded& ended);

  /// If so, it counts as made.
  bool take_due_report();

  [[nodiscard]] const Usage& usage() const { return total_.usage; }
  [[nodiscard]] const std::optional<Observed>& seen() const { return total_.seen; }

 private:
  struct Sum {
    Usage usage;
    std::optional<Observed> seen;
  };

  /// Of the processes that have ended.
  Sum ended_;
  Sum total_;
  Usage reported_;
  std::uint64_t reported_disk_kib_ = 0;
};

}  // namespace kettle
