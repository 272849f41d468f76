#pragma once

#include <functional>
#include <string_view>

#include "config/submit/cluster.hpp"

namespace kettle::cli {

enum class Listing : std::uint8_t {
  /// `Name=expression` lines and a dot for each job. Later jobs have only how they differ from the first.
  dry_run,
  /// A heading and the whole ad for each job.
  verbose,
  /// An object for each job, with commas between them but no brackets around.
  json,
};

/// Writes every job's ad, until `write` returns false.
Result<> list_jobs(const submit::Cluster& cluster, Listing listing,
                   const std::function<bool(std::string_view)>& write);

}  // namespace kettle::cli
