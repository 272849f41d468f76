#pragma once

#include "tests/simulation/faults/record.hpp"

namespace kettle::simulation {

struct Outcome {
  /// Equal for two runs that took the same steps at the same times.
  std::uint64_t trace = 0;
  Tally tally;
};

/// Makes a pool, its users and its faults from the seed, and runs it until it is idle again. Throws
/// `BrokenPromise`.
Outcome run_ordeal(std::uint64_t seed);

}  // namespace kettle::simulation
