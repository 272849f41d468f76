// Real jobs on a worker whose submit host goes away.

#include <gmock/gmock.h>

#include <csignal>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::HasSubstr;

class Adoption : public ::testing::Test {
 protected:
  void start(const std::string& submit_settings = "", const std::string& worker_prefix = "") {
    work.write("submit.toml", "listen = '127.0.0.1:0'\n[submit]\n" + submit_settings);
    start_submit_host();
    work.write("worker.toml", "name = 'ash'\n");
    submit.must("kettle invite >invitation");
    worker.must(worker_prefix + " kettle join --config worker.toml --cpus 2 --memory 1024 <invitation");
  }

  void start_submit_host() const { submit.up("--config submit.toml --cpus 0"); }

  /// Each start adds its pid to the file `pids`.
  void queue(const std::string& script, const std::string& commands = "") const {
    work.write("job.sh", "#!/bin/sh\necho $$ >>\"$1/pids\"\n" + script + "\n");
    work.write("job.sub", "executable = job.sh\narguments = " + work.path().string() +
                              "\nshould_transfer_files = YES\noutput = out\nlog = job.log\n" + commands +
                              "\nqueue\n");
    submit.must("kettle submit job.sub");
  }

  pid_t await_start() const {
    submit.await("test -s pids && grep -c '^001 ' job.log", "1\n");
    return std::stoi(work.read("pids"));
  }

  std::string events() const { return submit.must("grep -oE '^[0-9]{3}' job.log | xargs"); }

  static constexpr const char* wait_for_go =
      "echo before\nuntil [ -e \"$1/go\" ]; do sleep 0.02; done\necho after\necho made >result\nexit 3";

  TemporaryFolder work;
  Node submit{work};
  Node worker{work};
};

TEST_F(Adoption, AJobAndItsStreamGoOnThroughACrashAndAStop) {
  start();
  queue(wait_for_go, "stream_output = true");
  await_start();
  submit.await("cat out", "before\n");
  submit.kill();
  start_submit_host();
  submit.await("grep -c '^023 ' job.log", "1\n");
  submit.down();
  start_submit_host();
  submit.await("grep -c '^023 ' job.log", "2\n");
  EXPECT_EQ(submit.must("kettle tail 1.0"), "before\n");
  submit.must("touch go && kettle wait job.log");
  EXPECT_EQ(work.read("out"), "before\nafter\n");
  EXPECT_EQ(events(), "000 001 022 023 022 023 005\n");
  EXPECT_EQ(lines_of(work.read("pids")).size(), 1U);
}

TEST_F(Adoption, AJobThatEndsWhileItsSubmitHostIsDownDeliversItsResult) {
  start();
  queue(wait_for_go);
  const pid_t job = await_start();
  submit.kill();
  work.write("go", "");
  ASSERT_TRUE(eventually([&] { return !is_alive(job); }));
  start_submit_host();
  submit.must("kettle wait job.log");
  EXPECT_EQ(work.read("result"), "made\n");
  EXPECT_EQ(submit.must("kettle history -af ExitCode NumJobStarts JobDisconnectedDate"), "3 1 undefined\n");
  submit.await("kettle status -af Cpus", "2\n");
}

TEST_F(Adoption, AJobThatKillsItsKeeperAgainAndAgainIsHeld) {
  start("max_machines_lost = 2");
  queue("kill -9 $PPID\nexec sleep 600");
  submit.await("kettle q -af JobStatus HoldReasonCode", "5 1001\n");
  EXPECT_THAT(submit.must("kettle why 1.0"), HasSubstr("2 times in a row (ash, ash)"));
  EXPECT_EQ(lines_of(work.read("pids")).size(), 2U);
}

// To a process, a machine that was once suspended is one whose boot clock is ahead of its monotonic one.
TEST_F(Adoption, ALeaseIsRenewedAndRunsOutOnAMachineThatHasBeenSuspended) {
  const std::string suspended = "unshare --time --boottime 1000000 --fork";
  if (worker.run(suspended + " true").status != 0) GTEST_SKIP() << "time namespaces are not permitted";
  start("lease = '3s'", suspended);
  queue("sleep 5\ntouch \"$1/renewed\"\nexec sleep 600");
  const pid_t job = await_start();
  submit.await("ls renewed", "renewed\n");
  EXPECT_EQ(lines_of(work.read("pids")).size(), 1U);
  ::kill(worker.pid().value(), SIGSTOP);
  EXPECT_TRUE(eventually([&] { return !is_alive(job); }));
  ::kill(worker.pid().value(), SIGCONT);
  submit.await("wc -l <pids", "2\n");
}

}  // namespace
}  // namespace kettle::testing
