#pragma once

// Starting a program that outlives the command which starts it.

#include <sys/types.h>

#include "messages/error.hpp"
#include "runtime/files/descriptor.hpp"

namespace kettle::platform {

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

/// Both ends close on exec. `flags` may be `O_NONBLOCK`.
Result<Pipe> make_pipe(int flags = 0);

/// The number under which a detached program finds `ready`.
constexpr int ready_descriptor = 3;

/// Starts `argv[0]` in a new session, with the caller's environment, default signals, and `diagnostics` as
/// its standard error. It keeps nothing else of the caller's open.
Result<pid_t> spawn_detached(char* const* argv, Descriptor diagnostics, Descriptor ready);

}  // namespace kettle::platform
