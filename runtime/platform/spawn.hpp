#pragma once

// Starting and supervising processes. The keeper links this, so errors are plain errno values.

#include <sys/types.h>

#include <initializer_list>
#include <string_view>
#include <tl/expected.hpp>

#include "runtime/files/descriptor.hpp"

namespace kettle::platform {

/// The number under which a helper finds the first descriptor that it was given. The others follow.
constexpr int first_helper_descriptor = 3;

/// Starts one of Kettle's own programs in a new session, without `fork`. It has no environment, `/dev/null`
/// as its standard streams, and no other descriptors than those given.
tl::expected<pid_t, int> spawn_helper(const char* program, const char* argument,
                                      std::initializer_list<int> descriptors);

/// Runs `body` in a child that shares the caller's memory, and returns once that has called exec or ended.
/// `body` must not allocate. The caller must have one thread and no signal handlers.
tl::expected<pid_t, int> spawn_sharing_memory(int (*body)(void*), void* argument);

/// Makes `descriptor` a file in memory with this text, which outlasts exec. It does not allocate.
bool open_text_as(int descriptor, std::string_view text);

/// Has the caller and its descendants, and no one else, find this text in the file at `path`, which must
/// exist. It takes root's right to mount, and does not allocate.
bool replace_file_privately(const char* path, std::string_view text);

/// Has the caller killed when its parent ends. A change of user undoes it.
void die_with_parent();

/// Makes the caller the parent of every descendant that loses its own.
bool adopt_orphans();

/// Gives every signal its default action, the C library's private ones included.
void restore_default_signal_actions();

/// Blocks every signal, and returns a descriptor that is readable while one of `wanted` is pending.
Descriptor queue_signals(std::initializer_list<int> wanted);

/// The next signal of such a queue, or 0.
int take_signal(const Descriptor& queue);

}  // namespace kettle::platform
