// Fair share and limits across several submit hosts, through faults and through changes of configuration.

#include "tests/simulation/shared_pool.hpp"

namespace kettle::simulation {
namespace {

using namespace std::chrono_literals;

class PoolWideShare : public ::testing::Test {
 protected:
  static constexpr Duration lease = 10min;

  void open() {
    const auto with_lease = [](NodeSetup& setup) { setup.submit->lease = lease; };
    manager = &pool.add("manager", Roles::manager, 0, "true",
                        [this](NodeSetup& setup) { setup.manager->negotiator.fair_share = config; });
    north = &pool.add("north", Roles::submit, 0, "true", with_lease);
    south = &pool.add("south", Roles::submit, 0, "true", with_lease);
    // The simulator tells jobs apart by their ids alone.
    for (int skipped = 0; skipped < 10; ++skipped) submit(*south, "nobody", 1, 1s, {{"hold", "true"}});
  }

  SimulatedNode& add_worker(const std::string& host, std::int64_t cpus) {
    return pool.add(host, Roles::execute, cpus, "true", [](NodeSetup& setup) {
      setup.execute->total.memory_mib = 1024 * setup.execute->total.cpus;
    });
  }

  ClusterId submit(SimulatedNode& host, const std::string& user, std::uint32_t count, Duration each,
                   std::vector<SubmitCommand> more = {}) {
    return pool.call(host, pool.sweep(count, each, std::move(more)), user).value().cluster;
  }

  std::int64_t running(ClusterId cluster) const {
    return std::ranges::count(pool.processes.running, cluster,
                              [](const auto& entry) { return entry.first.cluster; });
  }

  /// The most that run at any moment of that time.
  std::size_t most_running_for(Duration time) {
    std::size_t most = pool.processes.running.size();
    pool.timeline.run_until(
        [&] {
          most = std::max(most, pool.processes.running.size());
          return false;
        },
        time);
    return most;
  }

  SubmitterUsage usage_of(const std::string& name) {
    return pool.call(*manager, QueryUsage{name}).value().submitters.at(0);
  }

  void restart(SimulatedNode& node) {
    Pool::crash(node);
    pool.start(node);
  }

  void reload() {
    manager->process->post({Proxy<NegotiatorProtocol>{}.address(),
                            {},
                            ReconfigureNegotiator{std::make_shared<const FairShareConfig>(config)}});
  }

  FairShareConfig config;
  Pool pool{1};
  SimulatedNode* manager = nullptr;
  SimulatedNode* north = nullptr;
  SimulatedNode* south = nullptr;
};

TEST_F(PoolWideShare, AUserGainsNothingBySubmittingFromASecondHost) {
  open();
  add_worker("ash", 12);
  const ClusterId first = submit(*north, "ada", 500, 1min);
  const ClusterId second = submit(*south, "ada", 500, 1min);
  const ClusterId rival = submit(*south, "bo", 500, 1min);
  pool.timeline.run_for(10min + 30s);
  EXPECT_EQ(running(first) + running(second), 6);
  EXPECT_EQ(running(rival), 6);
  EXPECT_EQ(usage_of("ada").cores_in_use, 6);
}

TEST_F(PoolWideShare, JobsThatAreAdoptedCountWhicheverNodesRestart) {
  config.ceilings = {{.cores = 3}};
  open();
  add_worker("ash", 8);
  submit(*north, "ada", 3, 2h);
  pool.timeline.run_for(10s);
  submit(*south, "ada", 3, 2h);
  for (const auto& nodes : {std::vector{north}, {manager}, {north, manager}}) {
    for (SimulatedNode* node : nodes) restart(*node);
    EXPECT_EQ(most_running_for(15min), 3U);
    EXPECT_EQ(usage_of("ada").cores_in_use, 3);
  }
  EXPECT_EQ(pool.processes.started.size(), 3U);
}

TEST_F(PoolWideShare, JobsOnAWorkerThatIsCutOffCountForTheirWholeLeaseWhicheverNodesRestart) {
  config.ceilings = {{.cores = 4}};
  open();
  add_worker("ash", 4);
  submit(*north, "ada", 2, 2h, {{"request_cpus", "2"}});
  pool.timeline.run_for(10s);
  add_worker("elm", 8);
  submit(*south, "ada", 4, 2h);
  pool.network.cut_off("ash", 1h);
  for (const auto& nodes : {std::vector<SimulatedNode*>{}, {manager}, {north, manager}}) {
    for (SimulatedNode* node : nodes) restart(*node);
    EXPECT_EQ(most_running_for(3min), 2U);
    EXPECT_EQ(usage_of("ada").cores_in_use, 4);
  }
  EXPECT_EQ(pool.processes.started.size(), 2U);
  EXPECT_TRUE(pool.timeline.run_until([&] { return pool.processes.started.size() > 2; }, lease));
}

TEST_F(PoolWideShare, AWorkerThatOnlyTheManagerHasLostCountsUntilItsJobsEnd) {
  config.ceilings = {{.cores = 2}};
  open();
  add_worker("ash", 2);
  submit(*north, "ada", 2, 40min);
  pool.timeline.run_for(10s);
  add_worker("elm", 8);
  const ClusterId waiting = submit(*south, "ada", 4, 2h);
  pool.network.block("ash", "manager", 2h);
  EXPECT_EQ(most_running_for(39min), 2U);
  EXPECT_EQ(running(waiting), 0);
  pool.timeline.run_for(1min);
  EXPECT_EQ(running(waiting), 2);
}

TEST_F(PoolWideShare, LimitsAndGroupsChangeUnderRunningJobsAndEvictNone) {
  open();
  add_worker("ash", 8);
  const ClusterId jobs =
      submit(*north, "ada", 500, 1min, {{"accounting_group", "lab"}, {"concurrency_limits", "db"}});
  pool.timeline.run_for(30s);
  const auto expect_to_settle_at = [&](std::int64_t count) {
    const std::int64_t before = running(jobs);
    reload();
    pool.timeline.run_for(1s);
    EXPECT_EQ(running(jobs), std::max(before, count));
    pool.timeline.run_for(2min);
    EXPECT_EQ(running(jobs), count);
    EXPECT_EQ(usage_of("lab.ada").cores_in_use, count);
  };
  config.groups = {{.name = "lab", .quota_cores = 5, .users = {"*"}}};
  expect_to_settle_at(5);
  EXPECT_EQ(usage_of("lab").cores_in_use, 5);
  config.concurrency_limits["db"] = {2};
  expect_to_settle_at(2);
  config = {.ceilings = {{.cores = 7}}};
  expect_to_settle_at(7);
}

TEST_F(PoolWideShare, ANewFactorAndCostApplyToThoseWhoAreRunning) {
  open();
  add_worker("ash", 12);
  const ClusterId first = submit(*north, "ada", 500, 1min);
  submit(*south, "bo", 500, 1min);
  pool.timeline.run_for(5min + 30s);
  const double used = usage_of("ada").accumulated_cost_seconds;
  config.factors["ada"] = {5000};
  config.slot_cost = classad::parse("10 * Cpus").value();
  reload();
  EXPECT_NEAR(usage_of("ada").accumulated_cost_seconds, used, 10);
  EXPECT_EQ(usage_of("ada").cost_in_use, 60);
  pool.timeline.run_for(2min);
  EXPECT_LE(running(first), 3);
}

}  // namespace
}  // namespace kettle::simulation
