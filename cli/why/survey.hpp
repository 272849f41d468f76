#pragma once

#include "cli/why/answer.hpp"

namespace kettle::cli {

struct Survey {
  std::vector<Answer> answers;
  /// Jobs of the clusters asked about that are like none of those.
  std::uint64_t others = 0;
  /// What was asked about, and is neither queued nor in the history: "job 12.3".
  std::vector<std::string> not_found;
};

/// Asks the node all that it takes to answer for these jobs and clusters.
Result<Survey> survey_jobs(Client& client, std::span<const JobName> names);

}  // namespace kettle::cli
