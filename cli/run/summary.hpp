#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/run/tally.hpp"

namespace kettle::cli {

struct FailedJob {
  JobId id;
  ExitStatus exit;
  /// Empty if its standard error was not kept.
  std::string error_file;
  /// The last lines of that file, or why it cannot be read.
  Result<std::vector<std::string>> error_tail;
  /// The class of the exception that ended a Java job, if one did.
  std::string exception;
};

/// Jobs that cannot go on, grouped by the reason. Past the first few reasons they are only counted.
class StuckJobs {
 public:
  struct Group {
    JobId first;
    std::uint32_t count = 0;
    std::string reason;
    /// Of the first job, if it failed and so was held for its outputs. Otherwise both are empty.
    std::string error_file;
    std::vector<std::string> error_tail;
  };

  void add(JobId job, std::string reason);
  /// The same for a held job, whose ad needs only `attributes_of_held()`.
  void add_held(JobId job, std::string reason, const classad::Ad& ad);
  static std::vector<std::string> attributes_of_held();
  [[nodiscard]] std::uint32_t count() const { return count_; }
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

 private:
  std::vector<Group> groups_;
  std::uint32_t count_ = 0;
};

/// How a run ended. It is taken before the run removes any job.
struct RunSummary {
  ClusterId cluster;
  JobCounts counts;
  double seconds = 0;
  std::vector<FailedJob> failed;
  StuckJobs held;
  StuckJobs misfits;
  bool interrupted = false;
  /// Whether the unfinished jobs were taken out of the queue.
  bool unfinished_removed = false;
};

/// The path of the job's standard error. Empty if that is not kept.
std::string standard_error_of(const classad::Ad& job);

/// The last few lines of a regular file, of which only the end is read. Before them comes the line that names
/// a Java program's uncaught exception, if they leave it out.
Result<std::vector<std::string>> tail_of(const std::string& path);

std::string to_text(const RunSummary& summary);
std::string to_json(const RunSummary& summary);

}  // namespace kettle::cli
