// Where a submit host keeps checkpoints. It is the node's own, and no user's path leads into it.
#pragma once

#include <filesystem>

#include "messages/ids.hpp"
#include "messages/principal.hpp"

namespace kettle {

struct Spool {
  std::filesystem::path folder;
  /// The user who runs the node.
  Account account;

  /// A job has one only if it has the attribute `CheckpointNumber`.
  [[nodiscard]] std::filesystem::path of(JobId job) const { return folder / to_string(job); }
  [[nodiscard]] std::filesystem::path of(JobId job, std::int64_t checkpoint) const {
    return of(job) / std::to_string(checkpoint);
  }

  /// Where the large outputs of an attempt are noted while they arrive: see `WritePlan::note`.
  [[nodiscard]] std::string note_of(JobId job, AttemptNumber attempt) const {
    return folder.native() + '/' + to_string(job) + '-' + std::to_string(attempt.value) + note_extension;
  }
  static constexpr const char* note_extension = ".outputs";
};

}  // namespace kettle
