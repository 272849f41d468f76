#include "tests/simulation/shared_pool.hpp"

namespace kettle::simulation {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

class WideJobs : public SharedPool {
 protected:
  /// Jobs of one core, which end at different times and never run out.
  ClusterId stream(const std::string& user, int cores) {
    for (int core = 1; core < cores; ++core) submit(user, 1, core * 5min / cores);
    return submit(user, 100'000, 5min);
  }

  ClusterId wide(const std::string& user, int cores, std::uint32_t count = 1) {
    return submit(user, count, 1h, {{"request_cpus", std::to_string(cores)}});
  }
};

TEST_F(WideJobs, AJobOfThirtyTwoCoresStartsDespiteEndlessJobsOfOne) {
  config.reserve_after.set_at = "pool.toml:3";
  open(32);
  const ClusterId narrow = stream("ada", 32);
  run_for(10min);
  const Instant submitted = pool.timeline.now().steady;
  const ClusterId job = wide("bo", 32);
  run_for(10min - 1s);
  EXPECT_EQ(running(narrow), 32);

  run_for(3min);
  const auto left = static_cast<double>(running(narrow));
  EXPECT_THAT(limit_on({job, 0}), is_limit(limit_kind::reservation, "head", 32, left, "pool.toml:3"));
  EXPECT_THAT(limit_on({narrow, 99'999}).text, HasSubstr("head is being emptied for a job of bo"));
  ASSERT_TRUE(starts_within(3min, job));
  RecordProperty("waited_s", static_cast<int>((pool.timeline.now().steady - submitted) / 1s));
  run_for(1h + 1s);
  EXPECT_EQ(running(narrow), 32);
}

TEST_F(WideJobs, AUsersOwnNarrowJobsDoNotStarveItEither) {
  open(4);
  stream("ada", 4);
  EXPECT_TRUE(starts_within(16min, wide("ada", 4)));
}

TEST_F(WideJobs, NarrowJobsCannotKeepItOutOfTheLongJobsShare) {
  config.long_job_share = {0.5};
  open(8);
  stream("ada", 4);
  EXPECT_TRUE(starts_within(16min, wide("bo", 4)));
}

TEST_F(WideJobs, TheyGetTheirUsersShareAndNoMore) {
  open(16);
  const ClusterId narrow = stream("ada", 16);
  const ClusterId jobs = wide("bo", 4, 100);
  run_for(40min);
  EXPECT_EQ(running(jobs), 2);
  EXPECT_EQ(running(narrow), 8);
}

TEST_F(WideJobs, NothingIsReservedPastACeilingOrForANiceJob) {
  config.ceilings = {{.cores = 3, .users = {"bo"}}};
  open(4);
  const ClusterId narrow = stream("ada", 4);
  wide("bo", 4);
  submit("cy", 1, 1h, {{"request_cpus", "4"}, {"nice_user", "true"}});
  run_for(19min + 10s);
  EXPECT_EQ(running(narrow), 4);
}

TEST_F(WideJobs, AReservationEndsWhenItsJobLeavesOrFitsElsewhere) {
  open(4);
  submit("ada", 1, day);
  const ClusterId narrow = submit("ada", 1000, 1min, {{"requirements", "Machine == \"head\""}});
  const ClusterId removed = wide("bo", 4);
  run_for(12min);
  EXPECT_EQ(running(narrow), 0);
  remove(removed);
  run_for(1s);
  EXPECT_EQ(running(narrow), 3);

  const ClusterId moved = wide("bo", 4);
  run_for(12min);
  EXPECT_EQ(running(narrow), 0);
  pool.add("worker", Roles::execute, 4);
  run_for(1s);
  EXPECT_EQ(running(moved), 1);
  EXPECT_EQ(running(narrow), 3);
}

TEST_F(WideJobs, AnAdministratorDrainsAMachineByName) {
  open(2);
  const ClusterId jobs = submit("ada", 100, 1min);
  run_for(1s);
  EXPECT_EQ(pool.call(*head, DrainMachine{{"elm"}}, "root").error().code, ErrorCode::not_found);
  ASSERT_TRUE(pool.call(*head, DrainMachine{{"head"}}, "root"));
  run_for(2min);
  EXPECT_EQ(running(jobs), 0);
}

class Preemption : public SharedPool {
 protected:
  ClusterId fill(const std::string& user, std::vector<SubmitCommand> more = {}) {
    const ClusterId cluster = submit(user, 100, 10 * day, std::move(more));
    run_for(2h);
    return cluster;
  }
};

TEST_F(Preemption, ThereIsNoneUnlessItIsConfigured) {
  open(4);
  fill("ada");
  EXPECT_FALSE(starts_within(1h, submit("bo", 1, 1h)));
}

TEST_F(Preemption, ABetterPriorityTakesNoMoreClaimsThanItsJobNeeds) {
  config.preempt = expression("RemoteUserPrio > TARGET.SubmitterUserPrio * 1.2");
  open(8);
  const ClusterId first = fill("ada");
  EXPECT_TRUE(starts_within(15s, submit("bo", 1, 1h, {{"request_cpus", "3"}})));
  run_for(1min);
  EXPECT_EQ(running(first), 5);
  EXPECT_EQ(starts_of(first), 8);
}

TEST_F(Preemption, ItStopsAtTheShareAndNeverServesAWorsePriority) {
  config.preempt = expression("true");
  config.factors = {{"cy", {1e6}}};
  open(8);
  const ClusterId first = submit("ada", 100, 10 * day);
  run_for(1min);
  const ClusterId second = submit("bo", 100, 10 * day);
  const ClusterId third = submit("cy", 100, 10 * day);
  run_for(1h);
  EXPECT_EQ(running(second), 4);
  EXPECT_EQ(starts_of(first) + starts_of(second) + starts_of(third), 12);
}

TEST_F(Preemption, ThePolicyReadsTheSlotTheJobAndTheClock) {
  config.preempt = expression("TARGET.Urgent && time() - EnteredCurrentState > 3 * 3600");
  open(2);
  fill("ada");
  const ClusterId ordinary = submit("bo", 1, 1h);
  const ClusterId urgent = submit("bo", 1, 1h, {{"MY.Urgent", "true"}});
  EXPECT_FALSE(starts_within(59min, urgent));
  EXPECT_TRUE(starts_within(2min, urgent));
  EXPECT_EQ(starts_of(ordinary), 0);
}

TEST_F(Preemption, AMachinesRankBeatsPriorityOnceRetirementIsOver) {
  rules.rank.value = expression("TARGET.Owner == \"bo\"");
  rules.retirement.value = expression("3 * 3600");
  config.factors = {{"bo", {1e6}}};
  open(4);
  const ClusterId first = fill("ada");
  const ClusterId favoured = submit("bo", 2, day);
  run_for(30min);
  EXPECT_THAT(limit_on({favoured, 0}).text, HasSubstr("head is preempting jobs for it"));
  run_for(31min);
  EXPECT_EQ(running(favoured), 2);
  EXPECT_EQ(starts_of(first), 4);
}

TEST_F(Preemption, ItIsCalledOffWhenTheWaitingJobLeavesOrStartsElsewhere) {
  rules.rank.value = expression("TARGET.Owner == \"bo\"");
  rules.retirement.value = expression("3 * 3600");
  open(2);
  const ClusterId first = submit("ada", 2, day);
  run_for(1min);
  const ClusterId removed = submit("bo", 1, day);
  const ClusterId moved = submit("bo", 1, day);
  run_for(1min);
  EXPECT_THAT(limit_on({moved, 0}).text, HasSubstr("head is preempting jobs for it"));
  remove(removed);
  pool.add("worker", Roles::execute, 1, "true");
  EXPECT_TRUE(starts_within(10s, moved));
  run_for(4h);
  EXPECT_EQ(running(first), 2);
  EXPECT_EQ(starts_of(first), 2);
}

TEST_F(Preemption, AVictimStillGoesIfAnotherJobCountsOnItsRoom) {
  rules.rank.value = expression("TARGET.Owner == \"bo\"");
  rules.retirement.value = expression("3600");
  open(2);
  submit("ada", 1, day, {{"request_cpus", "2"}});
  run_for(1min);
  const ClusterId removed = submit("bo", 1, day);
  const ClusterId second = submit("bo", 1, day);
  run_for(1min);
  remove(removed);
  EXPECT_TRUE(starts_within(1h, second));
}

TEST_F(Preemption, AmongFreeMachinesTheMachinesRankComesBeforeTheJobs) {
  rules.rank.value = expression("TARGET.Owner == \"bo\"");
  open(4);
  pool.add("worker", Roles::execute, 2);
  for (const auto& [user, host] : {std::pair("ada", "worker"), std::pair("bo", "head")}) {
    const ClusterId job = submit(user, 1, 1h, {{"rank", "Machine == \"worker\""}});
    ASSERT_TRUE(starts_within(1s, job));
    EXPECT_EQ(pool.processes.running.at({job, 0}), host);
  }
}

}  // namespace
}  // namespace kettle::simulation
