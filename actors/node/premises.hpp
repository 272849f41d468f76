#pragma once

// What a node takes hold of on its host before any actor runs: its home, its port and its scratch folder.

#include "config/node_config.hpp"
#include "runtime/client/home.hpp"
#include "runtime/files/descriptor.hpp"
#include "runtime/store/recovered.hpp"

namespace kettle {

struct HomeLock {
  Descriptor folder;
  Descriptor pid_file;
};

/// Makes the home if it is missing, and locks it for as long as the result lives.
/// If another node has it, the error is `unavailable`.
Result<HomeLock> occupy(const Home& home);

/// For port 0, takes the one that this home had last if that is still free, so that its workers find it
/// again.
Result<Descriptor> listen_for_nodes(const Home& home, const HostPort& address);

/// What is kept beside the sandboxes, so that it is on their file system and jobs can reach it.
inline std::filesystem::path job_socket_in(const std::filesystem::path& sandboxes) {
  return sandboxes / "jobs.sock";
}
inline std::filesystem::path input_cache_in(const std::filesystem::path& sandboxes) {
  return sandboxes / "cache";
}

/// Removes all that a node keeps in its folder for sandboxes.
Result<> clear_scratch(const std::filesystem::path& sandboxes);

/// Makes the folder for checkpoints, and clears away those of jobs that have left the queue.
Result<std::filesystem::path> prepare_spool(const Home& home, const SubmitConfig& config,
                                            const Fingerprint& node, const RecoveredQueue& queue);

/// Makes the folder for this node's sandboxes, and clears away the processes and files of its last run.
Result<std::filesystem::path> prepare_sandboxes(const Home& home, const ExecuteConfig& config,
                                                const Fingerprint& node);

}  // namespace kettle
