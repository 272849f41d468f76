// Runs seeds from 1 on for a minute. KETTLE_SIMULATION_SEEDS=FIRST-LAST runs those instead, and
// KETTLE_SIMULATION_LOG=1 shows every letter, every fault and the nodes' log.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/simulation/faults/ordeal.hpp"

namespace kettle::simulation {
namespace {

using namespace std::chrono_literals;

/// However slow the machine is, these run. They are enough for each of `expected` to happen many times.
constexpr std::uint64_t fewest_seeds = 100;
constexpr int most_failures = 10;

const std::vector<std::string> expected{"kill",
                                        "power cut",
                                        "stop",
                                        "freeze",
                                        "suspension",
                                        "isolation",
                                        "partition of a pair",
                                        "one-sided partition",
                                        "severed link",
                                        "delay",
                                        "stalled store",
                                        "refusing store",
                                        "stalled actors",
                                        "wall clock jump",
                                        "full scratch",
                                        "drain",
                                        "change of lease",
                                        "second submit host",
                                        "repeated submission",
                                        "completion",
                                        "retry",
                                        "checkpoint",
                                        "eviction",
                                        "hold",
                                        "removal",
                                        "trespass refused",
                                        "adoption",
                                        "result after adoption",
                                        "lease expiry",
                                        "rerun after a long outage"};

/// Runs seeds for as long as `goes_on` likes the next.
Tally run_seeds(std::uint64_t first, const std::function<bool(std::uint64_t)>& goes_on) {
  Tally total;
  int failures = 0;
  std::uint64_t seed = first;
  for (; failures < most_failures && goes_on(seed); ++seed) {
    try {
      for (const auto& [what, count] : run_ordeal(seed).tally) total[what] += count;
    } catch (const std::exception& problem) {
      ADD_FAILURE() << "KETTLE_SIMULATION_SEEDS=" << seed << " replays this: " << problem.what();
      ++failures;
    }
  }
  fmt::print("seeds {} to {}:\n", first, seed - 1);
  for (const auto& [what, count] : total) fmt::print("{:9} {}\n", count, what);
  return total;
}

TEST(Faults, EveryPromiseHoldsAtEveryStepAndEveryJobFinishes) {
  if (const char* given = std::getenv("KETTLE_SIMULATION_SEEDS")) {
    const std::string range = given;
    const std::uint64_t last = std::stoull(range.substr(range.find('-') + 1));
    run_seeds(std::stoull(range), [&](std::uint64_t seed) { return seed <= last; });
    return;
  }
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  Tally tally = run_seeds(1, [&](std::uint64_t seed) {
    return seed <= fewest_seeds || std::chrono::steady_clock::now() < deadline;
  });
  for (const std::string& what : expected) EXPECT_GT(tally[what], 0U) << "no seed had a " << what;
}

TEST(Faults, ASeedReplaysStepForStep) {
  if (std::getenv("KETTLE_SIMULATION_SEEDS") != nullptr) GTEST_SKIP() << "other seeds were asked for";
  std::vector<Outcome> firsts;
  for (std::uint64_t seed = 1; seed <= 10; ++seed) firsts.push_back(run_ordeal(seed));
  // In another order, so that nothing which one run leaves behind can matter.
  for (std::uint64_t seed = 10; seed >= 1; --seed) {
    const Outcome again = run_ordeal(seed);
    EXPECT_EQ(again.trace, firsts[seed - 1].trace) << "seed " << seed;
    EXPECT_EQ(again.tally, firsts[seed - 1].tally) << "seed " << seed;
    EXPECT_NE(again.trace, firsts[seed % 10].trace);
  }
}

}  // namespace
}  // namespace kettle::simulation
