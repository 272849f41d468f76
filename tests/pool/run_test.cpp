// `kettle run`, in each of the ways that it can end.

#include <gmock/gmock.h>

#include <csignal>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class KettleRun : public ::testing::Test {
 protected:
  /// Each job runs `body` in the work folder, with its proc as `$1`.
  void describe(const std::string& body, const std::string& commands) const {
    work.write("job.sh", "#!/bin/sh\n" + body + "\n");
    work.write("job.sub", "executable = job.sh\narguments = $(Process)\n" + commands + "\n");
  }

  /// Jobs that note their pids, and last until the file `go.CLUSTER` is there.
  void describe_gated(int count) const {
    describe("echo $$ >>pids; until [ -e go.$2 ]; do sleep 0.05; done",
             "arguments = $(Process) $(Cluster)\nqueue " + std::to_string(count));
    work.write("pids", "");
  }

  [[nodiscard]] bool started(std::size_t jobs) const {
    return eventually([&] { return lines_of(work.read("pids")).size() >= jobs; });
  }

  /// This is what some hundred thousand later events would do.
  void drop_old_events() const {
    node.down();
    node.must(R"sh(python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript("""
      UPDATE progress SET dropped_through = (SELECT max(number) - 1 FROM events);
      DELETE FROM events WHERE number <= (SELECT dropped_through FROM progress);""")' $KETTLE_HOME/kettle.db)sh");
    node.up();
  }

  void expect_no_node_and_no_job_left() const {
    EXPECT_EQ(node.pid(), std::nullopt);
    node.up("--cpus 0");
    EXPECT_EQ(node.must("kettle q -af ClusterId ProcId JobStatus"), "");
  }

  TemporaryFolder work;
  Node node{work};
};

TEST_F(KettleRun, TheDemoRunsOnANodeOfItsOwn) {
  const Outcome outcome = node.run("cp -R '" KETTLE_SOURCE_DIR "/examples/sweep' . && sweep/run.sh");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("12 of 12 jobs succeeded"));
  EXPECT_THAT(outcome.out, HasSubstr("The ball flies farthest at 40 degrees: 111.1 m."));
  EXPECT_THAT(outcome.out + outcome.err, Not(::testing::ContainsRegex("\r|\x1b|[Ww]arning|WARNING")));
  EXPECT_THAT(work.read("sweep/results/path-70.txt"), ::testing::StartsWith("0.00 0.00\n"));
  expect_no_node_and_no_job_left();
}

TEST_F(KettleRun, ItUsesANodeThatIsUpAndLeavesItUp) {
  node.up();
  const auto pid = node.pid();
  describe("echo $2", "arguments = $(Process) $(word)\noutput = out\nqueue");
  const Outcome outcome = node.run("kettle run job.sub word=hello --cpus 1");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("--cpus"));
  EXPECT_EQ(work.read("out"), "hello\n");
  EXPECT_EQ(node.pid(), pid);
}

TEST_F(KettleRun, ABadFileIsNamedAndStartsNoNode) {
  work.write("job.sub", "executable = /bin/true\nrequirements = (1 +\nqueue\n");
  const Outcome outcome = node.run("kettle run job.sub");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("job.sub:2"));
  EXPECT_FALSE(std::filesystem::exists(node.home().folder()));
}

TEST_F(KettleRun, FailedJobsAreListedWithTheEndOfTheirErrors) {
  describe(
      R"(case $1 in 1) seq 100 >&2; printf '\033[2Jno\n' >&2; exit 3;; 2) kill -9 $$;; 4) exit 1;; esac)",
      "error = err.$(Process)\nqueue 4\nerror = /dev/null\nqueue");
  const Outcome outcome = node.run("kettle run job.sub");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("Job 1.1 exited with code 3. The end of " + (work / "err.1").string() +
                                     ":\n    97\n    98\n    99\n    100\n    \\x1b[2Jno\n"));
  EXPECT_THAT(outcome.out, HasSubstr("Job 1.2 was killed by signal 9."));
  EXPECT_THAT(outcome.out, HasSubstr("Job 1.4 exited with code 1. Its standard error went to /dev/null"));
  EXPECT_THAT(outcome.out, HasSubstr("2 of 5 jobs succeeded"));
}

TEST_F(KettleRun, AJobThatSucceedsWhenRetriedHasNotFailed) {
  describe("[ -e tried.$1 ] && exit 7$1; touch tried.$1; exit 1",
           "max_retries = 2\nsuccess_exit_code = 7$(Process)\nqueue 2");
  const Outcome outcome = node.run("kettle run job.sub");
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(KettleRun, JsonIsAllThatIsOnStandardOutput) {
  describe("echo oops >&2; exit $1", "error = err.$(Process)\nqueue 2");
  EXPECT_EQ(
      node.must("kettle run job.sub --json | python3 -c 'import json, sys; run = json.load(sys.stdin); "
                "print(run[\"succeeded\"], run[\"failed\"], run[\"first_failures\"][0][\"error_tail\"])'"),
      "1 1 ['oops']\n");
}

TEST_F(KettleRun, OnATerminalItDrawsABarAndClearsIt) {
  describe("true", "queue 20");
  const std::string screen =
      node.must("TERM=xterm python3 -c 'import pty; pty.spawn([\"kettle\", \"run\", \"job.sub\"])'");
  EXPECT_THAT(screen, ::testing::ContainsRegex("\r\\[[#.]+\\] [0-9]+/20 done, [0-9]+ running"));
  EXPECT_THAT(screen, HasSubstr("\r\x1b[K20 of 20 jobs succeeded"));
}

TEST_F(KettleRun, HeldJobsAreReportedOnceTheOthersHaveFinished) {
  describe("true",
           "queue 3\nshould_transfer_files = YES\ntransfer_output_files = never-made\nqueue\nhold = "
           "true\nqueue 2");
  const Outcome outcome = node.run("kettle run job.sub");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, ::testing::ContainsRegex("Job 1.3 is held: [^\n]*never-made"));
  EXPECT_THAT(outcome.out, HasSubstr("Job 1.4 and 1 more are held"));
  EXPECT_THAT(outcome.out, HasSubstr("3 of 6 jobs succeeded"));
  expect_no_node_and_no_job_left();
}

TEST_F(KettleRun, ItWaitsForAHoldThatThePolicyWillLiftAndSaysSo) {
  describe("[ -e go ]",
           "on_exit_hold = ExitCode != 0\nperiodic_release = time() - EnteredCurrentStatus > Rest\n+Rest = "
           "3600\nqueue");
  Command run = node.start("exec kettle run job.sub");
  ASSERT_TRUE(
      eventually([&] { return count_of("Waiting for its periodic_release = time() - ", run.err()) > 0; }));
  node.must("touch go && kettle qedit 1 Rest 0");
  const Outcome outcome = run.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(count_of("Job 1.0 is held: ", outcome.err), 1U);
}

TEST_F(KettleRun, ItEndsOnceThePolicyHasNoMoreReleasesToGive) {
  describe(
      "echo >>runs; false",
      "on_exit_hold = true\nperiodic_release = time() >= EnteredCurrentStatus && NumJobStarts < 3\nqueue");
  const Outcome outcome = node.run("kettle run job.sub");
  EXPECT_THAT(outcome.out, HasSubstr("Job 1.0 is held")) << outcome;
  EXPECT_EQ(work.read("runs"), "\n\n\n");
  expect_no_node_and_no_job_left();
}

TEST_F(KettleRun, ItWaitsForASuspendedJob) {
  describe_gated(1);
  Command run = node.start("exec kettle run job.sub");
  ASSERT_TRUE(started(1));
  node.await("kettle suspend 1.0", "Job 1.0 suspended\n");
  ASSERT_TRUE(eventually([&] { return count_of("1 suspended", run.err()) > 0; }));
  node.must("touch go.1 && kettle continue 1");
  EXPECT_EQ(run.wait().status, 0);
}

TEST_F(KettleRun, ItFollowsJobsThatEnterTheQueueLateOrStayInIt) {
  describe("[ $1 != 7 ]", "max_idle = 2\nleave_in_queue = ProcId == 7\nerror = err.$(Process)\nqueue 20");
  const Outcome outcome = node.run("kettle run job.sub");
  EXPECT_THAT(outcome.out, HasSubstr("Job 1.7 exited with code 1. Its standard error, ")) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("19 of 20 jobs succeeded"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("is queued in")));
}

TEST_F(KettleRun, ItDoesNotWaitForJobsThatStuckOnesKeepOutOfTheQueue) {
  for (const std::string stuck : {"hold = true", "request_cpus = 3"}) {
    describe("true", "max_materialize = 2\nqueue 3\n" + stuck + "\nqueue 7");
    const Outcome outcome = node.run("kettle run job.sub --cpus 2");
    EXPECT_THAT(outcome.out, HasSubstr("Job 1.3 and 1 more ")) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("Removed the 7 jobs that had not finished.\n3 of 10 jobs succeeded"));
    expect_no_node_and_no_job_left();
    node.down();
    std::filesystem::remove_all(node.home().folder());
  }
}

TEST_F(KettleRun, ItEndsIfTheClusterIsRemovedBeforeAllItsJobsAreInTheQueue) {
  describe("touch started; exec sleep 600", "max_materialize = 1\nqueue 9");
  Command run = node.start("exec kettle run job.sub");
  node.await("test -e started && kettle rm --json 1 >/dev/null", "");
  const Outcome outcome = run.wait();
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("9 removed"));
}

TEST_F(KettleRun, HeldJobsStayOnANodeThatStays) {
  node.up();
  describe("true", "hold = true\nqueue");
  const Outcome outcome = node.run("kettle run job.sub");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("kettle release 1"));
  EXPECT_EQ(node.must("kettle q -af JobStatus"), "5\n");
}

TEST_F(KettleRun, JobsThatItsOwnNodeCannotFitAreExplained) {
  describe("true",
           "request_cpus = 3\nqueue 2\nrequest_cpus = 2\nqueue 2\nrequest_memory = 2G\nqueue\n"
           "request_memory = 1G\nrequirements = HasTeapot\nqueue");
  const Outcome outcome = node.run("kettle run job.sub --cpus 2 --memory 1024");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(
      outcome.out,
      HasSubstr(
          "Job 1.0 and 1 more fit no machine: request_cpus is 3, but the most that any machine has is 2"));
  EXPECT_THAT(outcome.out, HasSubstr("request_memory is 2 GB, but the most that any machine has is 1 GB"));
  EXPECT_THAT(outcome.out, ::testing::ContainsRegex("Job 1.5 [^\n]*requirement `HasTeapot`"));
  EXPECT_THAT(outcome.out, HasSubstr("2 of 6 jobs succeeded"));
  expect_no_node_and_no_job_left();
}

TEST_F(KettleRun, InAPoolItWaitsForAMachineThatFits) {
  node.up("--cpus 1 --listen 127.0.0.1:0");
  describe("true", "request_cpus = 2\nqueue");
  Command run = node.start("exec kettle run job.sub");
  ASSERT_TRUE(eventually([&] { return count_of("1 idle", run.err()) > 0; }));
  ASSERT_TRUE(eventually([&] { return count_of("Job 1.0 is idle: request_cpus is 2, but", run.err()) > 0; }));
  const Node worker(work);
  worker.join(node);
  EXPECT_EQ(run.wait().status, 0);
}

TEST_F(KettleRun, ItWaitsOnItsOwnNodeForWhatTimeWillMend) {
  describe("true", "requirements = time() > QDate + 2\nqueue");
  const Outcome outcome = node.run("kettle run job.sub --cpus 1");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(count_of("warning", outcome.err), 0U) << outcome;
}

TEST_F(KettleRun, AnInterruptionRemovesItsJobs) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    describe_gated(50);
    Command run = node.start("exec kettle run job.sub --cpus 2");
    ASSERT_TRUE(started(2));
    run.signal(signal);
    const Outcome outcome = run.wait();
    EXPECT_EQ(outcome.status, 128 + signal) << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("Interrupted. Removed the 50 jobs"));
    for (const std::string& pid : lines_of(work.read("pids"))) EXPECT_FALSE(is_alive(std::stoi(pid)));
    expect_no_node_and_no_job_left();
    node.down();
  }
}

TEST_F(KettleRun, JobsThatSomeoneRemovesAreNoSuccess) {
  describe_gated(3);
  Command run = node.start("exec kettle run job.sub");
  ASSERT_TRUE(started(1));
  node.must("kettle rm 1");
  const Outcome outcome = run.wait();
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("3 removed"));
}

TEST_F(KettleRun, TheNodeOfARunThatIsKilledStopsByItself) {
  describe_gated(1);
  Command run = node.start("exec kettle run job.sub");
  ASSERT_TRUE(started(1));
  run.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return !node.pid() && !is_alive(std::stoi(work.read("pids"))); }));

  work.write("go.1", "");
  work.write("go.2", "");
  EXPECT_THAT(node.run("kettle run job.sub").err, HasSubstr("Cluster 1 is queued"));
}

TEST_F(KettleRun, ALogThatCannotBeWrittenIsRefusedWithItsLine) {
  for (const std::string log : {".", "job.sh/below"}) {
    describe("true", "log = " + log + "\nqueue");
    const Outcome outcome = node.run("kettle run job.sub");
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, ::testing::ContainsRegex("job.sub:3: .*(Is|Not) a directory"));
  }
}

TEST_F(KettleRun, ItRefusesToStartANodeWithNoCores) {
  describe("true", "queue");
  const Outcome outcome = node.run("kettle run job.sub --cpus 0");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("--cpus"));
}

TEST_F(KettleRun, AnOutputNamedLikeTheEventLogDoesNotReplaceIt) {
  describe("echo clobbered >job.log", "log = job.log\nshould_transfer_files = YES\nqueue");
  node.must("kettle run job.sub");
  EXPECT_THAT(work.read("job.log"), ::testing::StartsWith("000 ("));
}

TEST_F(KettleRun, RunsShareANodeWhichGoesWithTheLast) {
  describe_gated(1);
  Command first = node.start("exec kettle run job.sub --cpus 2");
  ASSERT_TRUE(started(1));
  const auto pid = node.pid();
  Command second = node.start("exec kettle run job.sub");
  ASSERT_TRUE(started(2));
  work.write("go.1", "");
  EXPECT_EQ(first.wait().status, 0);
  EXPECT_EQ(node.pid(), pid);
  work.write("go.2", "");
  EXPECT_EQ(second.wait().status, 0);
  EXPECT_FALSE(is_alive(pid.value()));
}

TEST_F(KettleRun, RunsThatStartAndEndAtOnceAllSucceed) {
  describe("true", "queue 3");
  const Outcome outcome = node.run("seq 24 | xargs -P 6 -I @ kettle run job.sub");
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(count_of("3 of 3 jobs succeeded", outcome.out), 24U);
  EXPECT_TRUE(eventually([&] { return !node.pid(); }));
}

TEST_F(KettleRun, ItReplacesItsOwnNodeAfterACrash) {
  describe_gated(6);
  Command run = node.start("exec kettle run job.sub --cpus 2");
  ASSERT_TRUE(started(2));
  node.kill();
  work.write("go.1", "");
  const Outcome outcome = run.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("6 of 6 jobs succeeded"));
  expect_no_node_and_no_job_left();
}

TEST_F(KettleRun, ItCountsAgainIfEventsAreDroppedBeforeItReadsThem) {
  node.up();
  describe("until [ -e go ]; do sleep 0.05; done; [ $1 != 17 ]", "queue 20\nhold = true\nqueue");
  Command run = node.start("exec kettle run job.sub");
  ASSERT_TRUE(eventually([&] { return count_of("1 held", run.err()) > 0; }));
  run.signal(SIGSTOP);
  work.write("go", "");
  node.await("kettle q -af ProcId", "20\n");
  drop_old_events();
  node.must("kettle release 1");
  run.signal(SIGCONT);
  const Outcome outcome = run.wait();
  EXPECT_THAT(outcome.out, HasSubstr("Job 1.17 exited with code 1")) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("20 of 21 jobs succeeded"));
}

TEST_F(KettleRun, WhenItCountsAgainItAllowsForJobsThatNeverEnteredTheQueue) {
  node.up();
  describe("true", "max_materialize = 2\nrequirements = false\nqueue 9");
  Command run = node.start("exec kettle run job.sub");
  ASSERT_TRUE(eventually([&] { return count_of("9 idle", run.err()) > 0; }));
  run.signal(SIGSTOP);
  node.must("kettle rm 1.0 && kettle rm 1 && kettle submit job.sub");
  drop_old_events();
  run.signal(SIGCONT);
  const Outcome outcome = run.wait();
  EXPECT_THAT(outcome.out, HasSubstr("9 removed")) << outcome;
}

TEST_F(KettleRun, ItWaitsForAnotherNodeToBeRestarted) {
  node.up();
  describe_gated(6);
  Command run = node.start("exec kettle run job.sub");
  ASSERT_TRUE(started(4));
  node.kill();
  ASSERT_TRUE(eventually([&] { return count_of("Lost the node", run.err()) > 0; }));
  work.write("go.1", "");
  node.up();
  const Outcome outcome = run.wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_NE(node.pid(), std::nullopt);
}

}  // namespace
}  // namespace kettle::testing
