#pragma once

#include <filesystem>
#include <vector>

#include "messages/ids.hpp"
#include "runtime/client/home.hpp"

namespace kettle {

/// Something that the node was started with, and that is not there to be copied.
struct MissingSource {
  /// "configuration" or "spool".
  std::string_view what;
  std::filesystem::path path;
};

struct BackupReport {
  std::uint64_t queued_jobs = 0;
  std::uint64_t history_jobs = 0;
  std::uint64_t checkpoints = 0;
  /// Jobs that ended, or kept replacing their checkpoint, while it was being copied.
  std::vector<JobId> checkpoints_missed;
  std::vector<MissingSource> missing;
};

/// Makes `folder`, which is missing or empty, a home with the state that `home` has now. It only reads there,
/// with the caller's rights, and the node may be up or down. A failure leaves nothing in the folder.
Result<BackupReport> back_up(const Home& home, const std::filesystem::path& folder);

}  // namespace kettle
