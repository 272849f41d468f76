#pragma once

#include "config/submit/cluster.hpp"

namespace kettle::submit {

/// Refuses a new cluster that asks for what Kettle lacks, or that would take too long to queue and log.
/// A stored cluster is not checked again.
Result<> check_admissible(const Cluster& cluster);

}  // namespace kettle::submit
