#pragma once

#include <string>

#include "config/submit/cluster.hpp"

namespace kettle::submit {

/// Whether each job of the segment has to be made to find its event log.
bool log_may_vary(const Segment& segment);

/// The path of a job's event log. Empty if it has none. A `WorkMeter` sees what finding it took.
std::string log_of(const Cluster& cluster, Proc proc);

}  // namespace kettle::submit
