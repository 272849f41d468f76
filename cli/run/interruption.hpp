#pragma once

namespace kettle::cli {

/// From now on Ctrl-C, SIGTERM and a hang-up are only noted, though a second Ctrl-C ends the process at once.
/// Nor does a closed pipe end it.
void defer_interruptions();

bool interrupted();

/// If there was an interruption, ends the process by that signal, so that a calling script stops too.
void deliver_interruption();

}  // namespace kettle::cli
