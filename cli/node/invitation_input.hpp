#pragma once

#include <string>

#include "cli/framework/console.hpp"

namespace kettle::cli {

/// From standard input. Stops at the end of the first line with anything on it, since someone who pastes one
/// sends no more.
Result<std::string> read_invitation(Console& console);

/// Whether standard input begins as an invitation does. It waits only briefly, and takes nothing.
bool is_invitation_waiting();

}  // namespace kettle::cli
