#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "messages/run_profile.hpp"
#include "runtime/platform/process_usage.hpp"

namespace kettle::keeper {

/// Compares one look at a job's threads with the last, to learn which are busy and how long they wait.
class ThreadWatch {
 public:
  /// `cpu_seconds` is all that the job has used, and `watched_seconds` how long it has been let run.
  void take(std::vector<platform::ThreadUsage> threads, double cpu_seconds, double watched_seconds,
            Observed& seen);

  /// Of every thread that was ever seen, until it last was.
  [[nodiscard]] double running_seconds() const { return running_seconds_; }

 private:
  /// Busy threads, usable cores and niceness.
  using Shape = std::tuple<std::uint32_t, std::uint32_t, std::int32_t>;

  [[nodiscard]] platform::ThreadUsage since_last_look(const platform::ThreadUsage& thread) const;

  /// By id.
  std::vector<platform::ThreadUsage> last_;
  double running_seconds_ = 0;
  /// How long threads ran or wanted to in each.
  std::map<Shape, double> shapes_;
};

}  // namespace kettle::keeper
