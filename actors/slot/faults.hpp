// Tells the failures that are the machine's from those that are the job's. Everyone can read what a machine
// says of its faults, so the texts name nothing of the job.
#pragma once

#include "actors/slot/job_place.hpp"
#include "messages/machine.hpp"
#include "runtime/files/protocol.hpp"
#include "runtime/process/protocol.hpp"

namespace kettle {

MachineFault sandbox_fault(const Error& error, const std::filesystem::path& sandboxes);
MachineFault lost_keeper_fault();

// These give nothing if the machine is not to blame.

std::optional<MachineFault> input_fault(const WriteFinished& written, const JobPlace& place);
std::optional<MachineFault> launch_fault(const LaunchFailed& failure, const JobPlace& place, bool moves_urls);
/// `complaint` is what the container runtime gave up with.
std::optional<MachineFault> container_fault(const Hold& complaint);

}  // namespace kettle
