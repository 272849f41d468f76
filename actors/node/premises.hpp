#pragma once

// What a node takes hold of on its host before any actor runs: its home, its port and its scratch folder.

#include "config/node_config.hpp"
#include "runtime/client/home.hpp"
#include "runtime/files/descriptor.hpp"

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

/// Makes the folder for this node's sandboxes, and clears away the processes and files of its last run.
Result<std::filesystem::path> prepare_sandboxes(const Home& home, const ExecuteConfig& config,
                                                const Fingerprint& node);

}  // namespace kettle
