#include <cmath>

#include "tests/simulation/shared_pool.hpp"

namespace kettle::simulation {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class FairShare : public SharedPool {};

TEST_F(FairShare, PrioritiesFollowTheHalfLifeFormula) {
  open(20);
  submit("ada", 20, 48h);
  double expected = 0.5;
  double worst = 0;
  for (int hour = 6; hour <= 240; hour += 6) {
    run_for(6h);
    const double kept = std::pow(0.5, 0.25);
    expected = std::max(0.5, kept * expected + (1 - kept) * (hour <= 48 ? 20 : 0));
    worst = std::max(worst, std::abs(usage_of("ada").real_priority / expected - 1));
  }
  RecordProperty("worst_error", ::testing::PrintToString(worst));
  EXPECT_LT(worst, 0.01);
  EXPECT_EQ(expected, 0.5);
  EXPECT_NEAR(usage_of("ada").accumulated_cost_seconds, 20 * 48 * 3600, 60);
}

// A share goes as 1 / (priority x factor), and a settled priority is the share itself. So it goes as
// 1 / sqrt(factor).
TEST_F(FairShare, UsersWithFactorsOneTwoAndFourSettleAtThePredictedShares) {
  config.half_life.value = 2h;
  config.factors = {{"ada", {1}}, {"bo", {2}}, {"cy", {4}}};
  open(60);
  submit("cy", 10'000, 31min);
  submit("bo", 10'000, 23min);
  submit("ada", 10'000, 19min);
  run_for(10h);
  std::map<std::string, double> before;
  for (const auto& [user, factor] : config.factors) before[user] = usage_of(user).accumulated_cost_seconds;
  run_for(4h);
  for (const auto& [user, factor] : config.factors) {
    const double predicted = 60 / std::sqrt(factor.value) / (1 + std::sqrt(0.5) + 0.5);
    const double held = (usage_of(user).accumulated_cost_seconds - before[user]) / (4 * 3600);
    RecordProperty(user, ::testing::PrintToString(std::pair(held, predicted)));
    EXPECT_NEAR(held, predicted, 0.05 * predicted) << user;
  }
}

TEST_F(FairShare, AShortJobStartsAtOnceBehindFifteenHundredDayLongOnes) {
  config.long_job_share = {0.9, "pool.toml:4"};
  open(1000);
  const ClusterId long_jobs = submit("ada", 1500, day, {{"allowed_execute_duration", "90000"}});
  run_for(1h);
  EXPECT_EQ(running(long_jobs), 900);
  EXPECT_THAT(limit_on({long_jobs, 1499}), is_limit(limit_kind::long_jobs, "", 900, 900, "pool.toml:4"));
  const ClusterId unstated = submit("cy", 1, 5min);
  EXPECT_TRUE(starts_within(1s, submit("bo", 1, 5min, {{"allowed_execute_duration", "600"}})));
  EXPECT_EQ(limit_on({unstated, 0}).kind, limit_kind::long_jobs);
}

TEST_F(FairShare, ASlotCostsWhatItStrands) {
  open(8);
  submit("ada", 1, 1h, {{"request_memory", "6G"}});
  run_for(1s);
  EXPECT_EQ(usage_of("ada").cost_in_use, 6);
  EXPECT_EQ(usage_of("ada").cores_in_use, 1);
}

TEST_F(FairShare, ASlotsCostMayBeConfigured) {
  config.slot_cost = expression("Cpus + Memory / 512");
  open(8);
  submit("ada", 1, 1h, {{"request_memory", "1G"}, {"request_cpus", "3"}});
  run_for(1s);
  EXPECT_EQ(usage_of("ada").cost_in_use, 5);
}

TEST_F(FairShare, UsageSurvivesARestartAndDecaysWhileTheManagerIsDown) {
  open(16);
  const ClusterId jobs = submit("ada", 16, 10 * day);
  ASSERT_TRUE(pool.call(*head, EditUsage{"bo", 7}, "root"));
  run_for(day + 30s);
  Pool::crash(*head);
  reopen();
  EXPECT_NEAR(usage_of("ada").real_priority, 8.25, 0.01);
  EXPECT_NEAR(usage_of("ada").accumulated_cost_seconds, 16 * 86'400, 16 * 60);

  run_for(40s);
  remove(jobs);
  run_for(5s);
  const double used = usage_of("ada").accumulated_cost_seconds;
  pool.stop(*head);
  run_for(2 * day);
  reopen();
  EXPECT_EQ(usage_of("ada").accumulated_cost_seconds, used);
  EXPECT_NEAR(usage_of("ada").real_priority, 8.25 / 4, 0.01);
  EXPECT_EQ(usage_of("bo").factor, 7);
}

TEST_F(FairShare, OnlyAnAdministratorEditsUsageAndOnlyWithSense) {
  open(2);
  submit("ada", 2, 1h);
  run_for(2h);
  const auto refusal = [&](const EditUsage& edit, const char* user) {
    return pool.call(*head, edit, user).error().code;
  };
  EXPECT_EQ(refusal({"ada", 2}, "ada"), ErrorCode::permission_denied);
  EXPECT_EQ(refusal({"ada", 0.5}, "root"), ErrorCode::invalid_input);
  EXPECT_EQ(refusal({"ada", {}, std::nan("")}, "root"), ErrorCode::invalid_input);
  EXPECT_EQ(refusal({.submitter = "eve", .resets_usage = true}, "root"), ErrorCode::not_found);

  ASSERT_TRUE(pool.call(*head, EditUsage{"ada", {}, 40, true}, "root"));
  EXPECT_NEAR(usage_of("ada").real_priority, 40, 0.01);
  EXPECT_EQ(usage_of("ada").accumulated_cost_seconds, 0);
  ASSERT_TRUE(pool.call(*head, EditUsage{.submitter = "ada", .forgets = true}, "root"));
  EXPECT_EQ(usage_of("ada").name, "");
  EXPECT_TRUE(head->durable.pool.usage.empty());
}

TEST_F(FairShare, NiceJobsGetOnlyWhatNobodyElseWants) {
  open(4);
  const ClusterId nice = submit("ada", 1000, 1min, {{"nice_user", "true"}});
  run_for(10s);
  EXPECT_EQ(running(nice), 4);
  const ClusterId others = submit("bo", 100, 1min);
  run_for(10min);
  EXPECT_EQ(running(others), 4);
  EXPECT_EQ(starts_of(nice), 4);
}

TEST_F(FairShare, AUserAtTheirShareIsToldSo) {
  config.factors = {{"ada", {3000, "pool.toml:9"}}};
  open(8);
  const ClusterId less = submit("ada", 100, 1min);
  const ClusterId more = submit("bo", 100, 1min);
  run_for(90s);
  EXPECT_EQ(running(more), 6);
  EXPECT_THAT(limit_on({less, 99}), is_limit(limit_kind::share, "ada", 2, 2, "pool.toml:9"));
}

TEST_F(FairShare, AFullPoolAndAnImpossibleJobAreToldApart) {
  open(2);
  const ClusterId many = submit("ada", 9, 1h);
  const ClusterId huge = submit("bo", 3, 1h, {{"request_cpus", "3"}});
  run_for(20min);
  EXPECT_THAT(limit_on({many, 8}), is_limit(limit_kind::busy, "Cpus", 2, 2, ""));
  EXPECT_EQ(limit_on({huge, 0}).kind, limit_kind::no_machine);
  const PoolExplained explained = pool.call(*head, ExplainPool{}).value();
  EXPECT_EQ(explained.waiting_jobs, 10U);
  ASSERT_EQ(explained.limits.size(), 2U);
  EXPECT_EQ(explained.limits[0].limit.kind, limit_kind::busy);
  EXPECT_EQ(explained.limits[0].jobs, 7U);
}

TEST_F(FairShare, EqualUsersOfShortJobsKeepTheirClaims) {
  open(5);
  const ClusterId first = submit("ada", 100'000, 500ms);
  const ClusterId second = submit("bo", 100'000, 500ms);
  run_for(10s);
  const auto slots = [&] {
    const QueryMachines query{"DynamicSlot", {{"Name", "EnteredCurrentState"}}};
    return pool.call(*head, query).value().slots;
  };
  const auto before = slots();
  run_for(2min);
  EXPECT_TRUE(slots() == before);
  EXPECT_GE(std::min(running(first), running(second)), 1);
}

class Quotas : public SharedPool {
 protected:
  ClusterId flood(const std::string& user, const std::string& name) {
    return submit(user, 1000, 1min, {{"accounting_group", name}});
  }
};

TEST_F(Quotas, AGroupThatAcceptsNoSurplusCapsAllBeneathIt) {
  config.groups = {group("physics", 6, false), group("physics.lab", 1, true),
                   group("physics.theory", 2, true)};
  open(12);
  const ClusterId lab = flood("ada", "physics.lab");
  run_for(10s);
  EXPECT_EQ(running(lab), 6);
  EXPECT_THAT(limit_on({lab, 999}), is_limit(limit_kind::quota, "physics", 6, 6, "physics:1"));

  const ClusterId theory = flood("bo", "physics.theory");
  run_for(1min);
  EXPECT_THAT((std::array{running(lab), running(theory)}), ElementsAre(2, 4));
  EXPECT_EQ(usage_of("physics").cores_in_use, 6);
  EXPECT_EQ(usage_of("physics.theory.bo").cores_in_use, 4);
}

TEST_F(Quotas, SurplusIsSharedByQuotaAndGivenBack) {
  config.groups = {
      group("art", 2, true), group("bio", 4, true), {.name = "chem", .quota_fraction = 1.0, .users = {"*"}}};
  open(12);
  const ClusterId art = flood("ada", "art");
  const ClusterId bio = flood("bo", "bio");
  run_for(90s);
  EXPECT_THAT((std::array{running(art), running(bio)}), ElementsAre(4, 8));

  const ClusterId chem = flood("cy", "chem");
  run_for(1min);
  EXPECT_THAT((std::array{running(art), running(bio), running(chem)}), ElementsAre(2, 4, 6));
  EXPECT_EQ(usage_of("chem").quota, 6);
  EXPECT_THAT(limit_on({art, 999}), is_limit(limit_kind::quota, "art", 2, 2, "art:1"));
}

class Limits : public SharedPool {};

TEST_F(Limits, ACeilingIsAUsersWhateverTheGroup) {
  config.ceilings = {{.cores = 5, .users = {"ada"}, .set_at = "pool.toml:20"}};
  open(12);
  const ClusterId first = submit("ada", 2, 1h, {{"request_cpus", "2"}, {"accounting_group", "one"}});
  const ClusterId second = submit("ada", 9, 1h, {{"accounting_group", "two"}});
  const ClusterId other = submit("bo", 6, 1h);
  run_for(30min);
  EXPECT_THAT((std::array{running(first), running(second), running(other)}), ElementsAre(2, 1, 6));
  EXPECT_THAT(limit_on({second, 8}), is_limit(limit_kind::ceiling, "ada", 5, 5, "pool.toml:20"));
}

TEST_F(Limits, ACeilingOverSomeMachinesLeavesTheOthersAlone) {
  config.ceilings = {
      {.cores = 3, .machines = expression("regexp(\"^cloud\", Machine)"), .set_at = "pool.toml:30"}};
  open(4);
  pool.add("cloud1", Roles::execute, 2);
  pool.add("cloud2", Roles::execute, 8);
  const ClusterId first = submit("ada", 1, 10s, {{"requirements", "Machine == \"cloud2\""}});
  const ClusterId jobs = submit("ada", 20, 1h);
  run_for(5s);
  EXPECT_EQ(running(first) + running(jobs), 7);
  run_for(10s);
  EXPECT_EQ(running(jobs), 7);
  const BindingLimit limit = limit_on({jobs, 19});
  EXPECT_THAT(limit, is_limit(limit_kind::ceiling, "ada", 3, 3, "pool.toml:30"));
  EXPECT_THAT(limit.text, HasSubstr("cloud"));
}

TEST_F(Limits, AConcurrencyLimitCountsAmountsAndHasDefaults) {
  config.concurrency_limits = {{"db", {5, "pool.toml:7"}}, {"sw.*", {1}}, {"*", {3}}};
  open(16);
  const ClusterId db = submit("ada", 9, 1h, {{"concurrency_limits", "DB:2"}});
  const ClusterId in_set = submit("ada", 9, 1h, {{"concurrency_limits", "sw.cad"}});
  const ClusterId other = submit("ada", 9, 1h, {{"concurrency_limits", "tape"}});
  run_for(1min);
  EXPECT_THAT((std::array{running(db), running(in_set), running(other)}), ElementsAre(2, 1, 3));
  EXPECT_THAT(limit_on({db, 8}), is_limit(limit_kind::concurrency_limit, "db", 5, 4, "pool.toml:7"));
}

TEST_F(Limits, ANewcomerGetsTheNextPlaceUnderAnyLimitThatFrees) {
  config.concurrency_limits = {{"db", {2}}};
  config.groups = {group("lab", 2, false)};
  config.long_job_share = {0.25};
  open(8);
  const SubmitCommand brief{"allowed_execute_duration", "100"};
  const std::vector<std::vector<SubmitCommand>> kinds{
      {brief, {"concurrency_limits", "db"}}, {brief, {"accounting_group", "lab"}}, {}};
  for (const auto& kind : kinds) {
    const ClusterId backlog = submit("ada", 100, 1min, kind);
    run_for(30s);
    EXPECT_TRUE(starts_within(31s, submit("bo", 1, 1s, kind)));
    EXPECT_LE(starts_of(backlog), 3);
    remove(backlog);
    run_for(15s);
  }
}

TEST_F(Limits, ReusedClaimsShrinkWithThePool) {
  config.long_job_share = {0.5};
  open(8);
  SimulatedNode& worker = pool.add("worker", Roles::execute, 8);
  const ClusterId jobs = submit("ada", 1000, 1min, {{"requirements", "Machine == \"head\""}});
  run_for(10s);
  EXPECT_EQ(running(jobs), 8);
  pool.stop(worker);
  run_for(1min);
  EXPECT_EQ(running(jobs), 4);
}

TEST(LimitsThroughFaults, AConcurrencyLimitIsNeverPassedWhicheverNodeCrashesOrIsCutOff) {
  for (std::uint64_t seed = 1; seed <= 6; ++seed) {
    Pool pool{seed};
    pool.add("manager", Roles::manager, 0, "true",
             [](NodeSetup& setup) { setup.manager->negotiator.fair_share.concurrency_limits["db"] = {3}; });
    SimulatedNode& submit_host = pool.add("submit", Roles::submit);
    for (const char* host : {"ash", "birch", "cedar"}) pool.add(host, Roles::execute, 3);
    for (const char* user : {"ada", "bo"})
      ASSERT_TRUE(pool.call(submit_host, pool.sweep(40, 45s, {{"concurrency_limits", "db"}}), user));

    std::size_t most = 0;
    const auto watch = [&](Duration time) {
      pool.timeline.run_until([&] { return (most = std::max(most, pool.processes.running.size())) > 3; },
                              time);
    };
    for (int round = 0; round < 2; ++round) {
      for (SimulatedNode& node : pool.nodes) {
        // Half of the time the manager restarts too, and comes back knowing nothing of the node.
        pool.network.cut_off(node.host, pool.timeline.up_to(40s));
        if (pool.timeline.below(2) == 0) {
          Pool::crash(pool.nodes.front());
          pool.start(pool.nodes.front());
        }
        watch(pool.timeline.up_to(50s));
        Pool::crash(node);
        watch(pool.timeline.up_to(10s));
        pool.start(node);
        watch(pool.timeline.up_to(50s));
      }
    }
    watch(30min);
    EXPECT_EQ(most, 3U) << "seed " << seed;
    EXPECT_EQ(submit_host.durable.history.size(), 80U) << "seed " << seed;
  }
}

}  // namespace
}  // namespace kettle::simulation
