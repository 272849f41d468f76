#pragma once

// The registrar, on the manager, decides who belongs to the pool.

#include <string>

#include "messages/handshake.hpp"
#include "messages/protocol.hpp"

namespace kettle {

struct Invited {
  /// One line: the manager's address, its certificate's fingerprint and a secret.
  std::string invitation;
  KETTLE_MESSAGE(Invited, invitation)
};

/// From an administrator. The reply follows the commit. A duplicate makes another invitation.
struct Invite {
  using Reply = Invited;
  /// What a node that joins with it may do: submit, execute or both.
  Roles roles = Roles::execute;
  /// Where others can reach the manager, if not where it believes.
  std::string address;
  KETTLE_MESSAGE(Invite, roles, address)
};

/// From the gateway, for a peer that brings no ticket. Reply: `Admit` or `Refuse`.
struct Authenticate {
  LinkId link;
  Hello hello;
  Fingerprint fingerprint;
};

using RegistrarProtocol =
    Protocol<ActorKind::registrar, From<Roles::admin, Invite>, FromThisNode<Authenticate>>;

}  // namespace kettle
