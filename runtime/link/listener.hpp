#pragma once

#include "runtime/actor/letter.hpp"
#include "runtime/files/descriptor.hpp"

namespace kettle {

// Each of these accepts connections for the gateway, on a thread of its own, for the life of the process.
// CAF's acceptor is not used: it spins when descriptors run out, and lets a new one leak into a child.

void accept_users(Descriptor unix_socket, Mailbox& mailbox);
/// Anyone may connect, and has only `Roles::job`.
void accept_jobs(Descriptor unix_socket, Mailbox& mailbox);
void accept_nodes(Descriptor tcp_socket, Mailbox& mailbox);

}  // namespace kettle
