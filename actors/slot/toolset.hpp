#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kettle {

struct ContainerRuntime {
  enum class Kind : std::uint8_t { apptainer, podman, docker } kind = Kind::apptainer;
  std::filesystem::path program;
  /// What the program needs of the node's environment, as `NAME=value`.
  std::vector<std::string> environment;
  bool node_is_root = false;
  /// Without FUSE, Apptainer cannot mount an image file for a job, and must unpack it.
  bool jobs_have_fuse = true;
};

/// What a worker has for running jobs, as it found it when it started.
struct Toolset {
  std::optional<std::filesystem::path> java;
  std::optional<ContainerRuntime> container;
  /// `kettle-url`, and the program for each scheme that it leaves to another.
  std::filesystem::path url_helper;
  std::map<std::string, std::filesystem::path> plugins;
  /// `condor_chirp`, and the socket that it calls.
  std::filesystem::path chirp;
  std::filesystem::path job_socket;
};

}  // namespace kettle
