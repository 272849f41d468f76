// The command line of each container runtime.
#pragma once

#include <string>
#include <vector>

#include "actors/slot/container.hpp"

namespace kettle {

/// What a job asks of a container, whichever runtime gives it.
struct Container {
  struct Mount {
    std::filesystem::path outside;
    std::filesystem::path inside;
    bool read_only = false;
  };

  /// A URL or an absolute path.
  std::string image;
  JobView view;
  std::vector<Mount> mounts;
  /// Empty for the image's own.
  std::string program;
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  /// Empty for the runtime's default.
  std::string network;
  /// Their ids, with commas.
  std::string gpus;
  bool always_pull = false;
  bool overrides_entry_point = false;
};

/// These fill in the program, arguments and environment of `spec`.
Result<ProcessSpec> through_apptainer(ProcessSpec spec, const Container& container, const JobPlace& place);
/// Podman or Docker.
Result<ProcessSpec> through_engine(ProcessSpec spec, const Container& container, const JobPlace& place);

}  // namespace kettle
