#pragma once

#include "actors/slot/toolset.hpp"
#include "actors/transfer/job_files.hpp"
#include "config/machine_config.hpp"

namespace kettle {

/// Where and as whom an attempt runs. It only refers to what the slot keeps.
struct JobPlace {
  const classad::Ad& job;
  const classad::Ad& slot;
  const Toolset& tools;
  const Confinement& confinement;
  const Account& account;
  const std::filesystem::path& sandbox;
  const ProcessPaths& paths;
  /// Whether it runs in the sandbox, as against in its own folder.
  bool transfers_files = false;
  /// The value of `job_key_variable`.
  std::string key;

  /// Where the job finds an entry of its list of inputs.
  [[nodiscard]] std::filesystem::path input_path(std::string_view listed) const;
};

}  // namespace kettle
