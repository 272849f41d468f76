#pragma once

#include "cli/framework/console.hpp"
#include "runtime/client/client.hpp"

namespace kettle::cli {

/// Says so if the submit host has jobs on machines that it cannot reach, which look like any others in the
/// queue. The `condor_*` commands say nothing, since programs read them.
void note_machines_out_of_reach(Client& client, Console& console);

}  // namespace kettle::cli
