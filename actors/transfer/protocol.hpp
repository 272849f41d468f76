// What the ends of transfers ask of their own node's transfer queue and input cache.
#pragma once

#include <cstdint>
#include <string>

#include "messages/protocol.hpp"

namespace kettle {

/// Whose transfer it is, for sharing the submit host's disk and network.
struct TransferTicket {
  std::string owner;
  JobId job;
  /// Who is told `TransferQueued`.
  Address parent;
};

/// To a ticket's parent, when the transfer has had to wait for a second, and again when it may begin.
struct TransferQueued {
  bool waiting = false;
};

/// Cached inputs are served only to the jobs of the user who sent them.
struct CacheOwner {
  NodeName scheduler;
  std::uint32_t uid = 0;
  auto operator<=>(const CacheOwner&) const = default;
};

}  // namespace kettle
