// Job policy and condor_chirp, against real nodes.

#include <gmock/gmock.h>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

class Policy : public ::testing::Test {
 protected:
  Policy() { node.up("--cpus 2 --memory 2048"); }

  void describe(const std::string& script, const std::string& commands) const {
    work.write("job.sh", script);
    work.write("job.sub",
               "executable = /bin/sh\narguments = job.sh\nlog = job.log\n"
               "environment = PATH=/usr/bin:/bin\n" +
                   commands + '\n');
  }

  void submit(const std::string& script, const std::string& commands) const {
    describe(script, commands);
    node.must("kettle submit job.sub");
  }

  /// Each event's code.
  [[nodiscard]] std::string log() const { return node.must("grep -o '^0[0-9][0-9]' job.log | xargs"); }

  TemporaryFolder work;
  Node node{work};
};

TEST_F(Policy, AJobReadsAndSetsItsAdAndItsPolicySeesThat) {
  submit(R"sh(
    "$KETTLE_CHIRP" get_job_attr goal
    "$KETTLE_CHIRP" get_job_attr NeverSet
    "$KETTLE_CHIRP" ulog 'half way'
    "$KETTLE_CHIRP" set_job_attr Progress 50
    exec sleep 600)sh",
         "output = out\n+Goal = 2 * 25\nperiodic_hold = Progress >= Goal\nqueue");
  node.await("condor_q -af JobStatus Progress", "5 50\n");
  node.await("cat out", "2 * 25\nUNDEFINED\n");
  node.await("grep -o '^0[0-9][0-9]' job.log | xargs", "000 001 008 004 012\n");
  EXPECT_THAT(work.read("job.log"), HasSubstr("half way"));
  node.kill();
  node.up();
  EXPECT_EQ(node.must("condor_q -af Progress"), "50\n");
}

TEST_F(Policy, OnExitRemoveSeesWhatTheJobSet) {
  submit(R"sh("$KETTLE_CHIRP" set_job_attr Rounds $(($("$KETTLE_CHIRP" get_job_attr Rounds) + 1)))sh",
         "+Rounds = 0\non_exit_remove = Rounds == 3\nqueue");
  node.await("condor_history -af Rounds NumJobStarts", "3 3\n");
}

TEST_F(Policy, WhatAJobMayNotSetOrGetsWrongIsRefusedWithTheCause) {
  submit(R"sh(
    try() { "$KETTLE_CHIRP" set_job_attr "$@" 2>&1 && echo ok; }
    try Out '"elsewhere"'; try numjobstarts 0; try 'two words' 1; try Progress '1 +'; try RequestMemory 256
    i=0; while "$KETTLE_CHIRP" set_job_attr Fresh$i 1 2>limit; do i=$((i + 1)); done
    try Fresh0 2)sh",
         "output = out\nqueue");
  node.await("condor_history -af Out NumJobStarts RequestMemory Fresh0", "out 1 256 2\n");
  EXPECT_THAT(
      lines_of(work.read("out")),
      ::testing::ElementsAre(HasSubstr("cannot set Out"), HasSubstr("cannot set numjobstarts"),
                             HasSubstr("not an attribute name"), HasSubstr("does not parse"), "ok", "ok"));
  EXPECT_THAT(work.read("limit"), HasSubstr("at most 200 new names"));
}

TEST_F(Policy, WaitOutlastsEveryJobOfALimitedCluster) {
  submit("", "max_materialize = 1\nqueue 40");
  node.must("condor_wait job.log");
  EXPECT_EQ(count_of("005", log()), 40U);
}

TEST_F(Policy, JobsThatNeverMaterialisedAreInNoLogAndNoHistoryEvenAfterACrash) {
  submit("", "requirements = false\nmax_idle = 2\nqueue 1000000");
  node.kill();
  node.up();
  node.must("condor_rm 1.0");
  EXPECT_EQ(node.must("condor_q -af ProcId"), "1\n2\n");
  node.must("condor_rm 1");
  node.kill();
  node.up();
  EXPECT_EQ(node.must("condor_q -af ProcId"), "");
  EXPECT_EQ(node.must("condor_history -af ProcId | sort"), "0\n1\n2\n");
  submit("", "requirements = false\nqueue");
  EXPECT_EQ(log(), "000 000 000 009 009 009 000\n");
}

TEST_F(Policy, RunEndsWhenItsLimitedClusterIsRemoved) {
  describe("exec sleep 600", "max_materialize = 1\nqueue 5");
  Command run = node.start("kettle run job.sub");
  node.await("condor_q -af JobStatus", "2\n");
  node.must("condor_rm 1");
  EXPECT_EQ(run.wait().status, 1);
}

TEST_F(Policy, AMillionLikeJobsAreHeldByOneRuling) {
  work.write("job.sub",
             "executable = /bin/true\nrequirements = false\nperiodic_hold = time() > QDate\nqueue 1000000\n");
  node.must("kettle submit job.sub");
  node.await("condor_q 1.999999 -af JobStatus", "5\n");
  EXPECT_THAT(node.must("condor_q 1.0 -af HoldReason"), StartsWith("The job attribute PeriodicHold"));
}

TEST_F(Policy, AJobThatIsLeftInTheQueueReachesTheHistoryOnRemoval) {
  submit("exit 3", "leave_in_queue = true\nqueue");
  node.must("condor_wait job.log");
  EXPECT_EQ(node.must("condor_q -af JobStatus ExitCode; condor_history -af JobStatus"), "4 3\n");
  node.must("condor_rm 1.0");
  EXPECT_EQ(node.must("condor_q -af ProcId; condor_history -af JobStatus ExitCode"), "4 3\n");
  EXPECT_EQ(log(), "000 001 005\n");
}

}  // namespace
}  // namespace kettle::testing
