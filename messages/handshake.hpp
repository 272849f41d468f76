#pragma once

// The first frame on a link is the dialler's `Hello`. The answer is `Welcome`, or an `Error` and a close.

#include <cstdint>
#include <optional>
#include <string>

#include "messages/protocol.hpp"
#include "messages/time.hpp"

namespace kettle {

/// Rises only for a change that ignoring unknown fields and messages cannot absorb.
inline constexpr std::uint32_t protocol_version = 1;
inline constexpr std::uint32_t oldest_protocol_version = 1;

/// The manager's word that a worker may connect to one scheduler. It is good only with that worker's key.
struct Ticket {
  NodeName bearer;
  /// A link that it has opened outlasts this.
  UnixSeconds expires = 0;
  std::string signature;
  KETTLE_FIELDS(bearer, expires, signature)
};

struct Welcome {
  /// The highest that both sides speak.
  std::uint32_t version = 0;
  /// What the dialler is called in this pool. Empty for a user.
  NodeName name;
  KETTLE_MESSAGE(Welcome, version, name)
};

/// A user sends only the versions, and need not wait for the answer before the first request.
struct Hello {
  using Reply = Welcome;
  std::uint32_t version = protocol_version;
  std::uint32_t oldest_version = oldest_protocol_version;
  /// What a node would like to be called and to do. The manager has the last word on both.
  NodeName name;
  Roles roles = Roles::none;
  /// An invitation's, when a node joins.
  std::string secret;
  std::optional<Ticket> ticket;
  KETTLE_MESSAGE(Hello, version, oldest_version, name, roles, secret, ticket)
};

/// Keeps a quiet link between nodes from being taken for a dead one. There is no reply.
struct Heartbeat {
  KETTLE_MESSAGE(Heartbeat, )
};

}  // namespace kettle
