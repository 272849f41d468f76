// Pools of several processes, joined over TLS on the loopback address.

#include <gmock/gmock.h>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::HasSubstr;

class FourNodes : public ::testing::Test {
 protected:
  void start(const std::string& worker_settings) {
    work.write("manager.toml", "name = 'manager'\nroles = ['manager']\nlisten = '127.0.0.1:0'\n");
    work.write(
        "submit.toml",
        "name = 'submit'\nroles = ['submit']\nlisten = '127.0.0.1:0'\ninvitation_file = 'for-submit'\n");
    manager.up("--config manager.toml");
    manager.must("kettle invite --role submit >for-submit && kettle invite >for-workers");
    submit.up("--config submit.toml");
    for (const auto& [name, worker] : {std::pair{"ash", &ash}, std::pair{"elm", &elm}}) {
      work.write("worker.toml", std::string("name = '") + name +
                                    "'\nroles = ['execute']\ninvitation_file = 'for-workers'\n" +
                                    worker_settings + "[execute]\ncpus = 2\nmemory = '1G'\n");
      worker->up("--config worker.toml");
    }
    submit.await("kettle status -af Machine Cpus | sort", "ash 2\nelm 2\n");
  }

  void expect_a_sweep_to_run_on_both_workers() const {
    work.write("job.sh", "#!/bin/sh\necho \"job $1\"\necho \"$(cat input) $1\" >result.$1\n");
    work.write("input", "shared");
    work.write("job.sub",
               "executable = job.sh\narguments = $(Process)\nshould_transfer_files = YES\n"
               "transfer_input_files = input\noutput = out.$(Process)\nlog = job.log\nqueue 200\n");
    submit.must("kettle submit job.sub && kettle wait job.log");
    for (int proc = 0; proc < 200; ++proc) {
      const std::string number = std::to_string(proc);
      ASSERT_EQ(work.read("out." + number), "job " + number + "\n");
      ASSERT_EQ(work.read("result." + number), "shared " + number + "\n");
    }
    EXPECT_EQ(submit.must("kettle history -af ProcId ExitCode | sort -n"),
              submit.must("seq -f '%g 0' 0 199"));
    EXPECT_EQ(submit.must("kettle history -af LastRemoteHost | cut -d @ -f 2 | sort -u"), "ash\nelm\n");
    manager.await("kettle status -af Machine Cpus | sort", "ash 2\nelm 2\n");
  }

  TemporaryFolder work;
  Node manager{work};
  Node submit{work};
  Node ash{work};
  Node elm{work};
};

TEST_F(FourNodes, AManagerASubmitHostAndTwoWorkersRunTwoHundredJobs) {
  start("");
  expect_a_sweep_to_run_on_both_workers();
}

TEST_F(FourNodes, WorkersThatShareNoFilesRunThemToo) {
  start("file_system_domain = 'elsewhere'\n");
  expect_a_sweep_to_run_on_both_workers();
}

TEST_F(FourNodes, ThePoolComesTogetherAgainAfterItsManagerCrashes) {
  start("");
  manager.kill();
  manager.up("--config manager.toml");
  submit.await("kettle status -af Machine Cpus | sort", "ash 2\nelm 2\n");
  expect_a_sweep_to_run_on_both_workers();
}

class Joining : public ::testing::Test {
 protected:
  void SetUp() override {
    work.write("manager.toml", "listen = '127.0.0.1:0'\n[submit]\nlease = '2s'\n");
    manager.up("--config manager.toml --cpus 0");
    manager.must("kettle invite >invitation");
  }

  TemporaryFolder work;
  Node manager{work};
  Node worker{work};
};

TEST_F(Joining, AnInvitationIsOneLineThatNeverShowsInTheNodesArguments) {
  const std::vector<std::string> lines = lines_of(work.read("invitation"));
  ASSERT_EQ(lines.size(), 1U);
  EXPECT_THAT(lines[0], HasSubstr("127.0.0.1:"));
  EXPECT_THAT(manager.must("kettle invite --json --address 127.0.0.2:9620 | python3 -m json.tool"),
              HasSubstr("127.0.0.2:9620"));
  worker.must("KETTLE_INVITATION=$(cat invitation) kettle join --cpus 3");
  manager.await("kettle status -af Cpus", "3\n");
  EXPECT_EQ(count_of(lines[0], worker.must("ps -ww -o args= -p " + std::to_string(worker.pid().value()))),
            0U);
}

TEST_F(Joining, AnInvitationMayBePastedWithSpaceAroundIt) {
  worker.must(R"sh(printf '\r\n  %s \r\n' "$(cat invitation)" | kettle join --cpus 3)sh");
  manager.await("kettle status -af Cpus", "3\n");
}

TEST_F(Joining, AWrongInvitationIsRefusedAndTheRightOneStillWorks) {
  const std::string right = lines_of(work.read("invitation")).at(0);
  // Its long runs of hexadecimal digits are the fingerprint and the secret.
  const std::vector<std::string> parts = lines_of(worker.must("grep -oE '[0-9a-f]{32,}' invitation"));
  ASSERT_EQ(parts.size(), 2U) << right;
  std::vector<std::string> wrongs{"", "hello", right.substr(0, right.size() / 2), std::string(5000, 'x')};
  for (const std::string& part : parts) {
    char& digit = wrongs.emplace_back(right).at(right.find(part) + 5);
    digit = digit == '0' ? '1' : '0';
  }
  for (const std::string& wrong : wrongs) {
    work.write("wrong", wrong);
    const Outcome outcome = worker.run("kettle join <wrong");
    EXPECT_EQ(outcome.status, 1) << wrong << '\n' << outcome;
    EXPECT_THAT(outcome.err, ::testing::ContainsRegex("invitation|fingerprint|secret"));
    ASSERT_EQ(worker.pid(), std::nullopt) << wrong;
  }
  EXPECT_EQ(manager.must("kettle status -af Cpus"), "");
  worker.must("kettle join --cpus 3 <invitation");
  manager.await("kettle status -af Cpus", "3\n");
}

TEST_F(Joining, AHomeThatHasBeenAPoolOfItsOwnCanJoinAnother) {
  worker.up();
  worker.down();
  worker.join(manager, "--cpus 3");
  manager.await("kettle status -af Cpus", "3\n");
}

TEST_F(Joining, AWorkersInvitationDoesNotAdmitASubmitHost) {
  work.write("submit.toml", "roles = ['submit']\nlisten = '127.0.0.1:0'\ninvitation_file = 'invitation'\n");
  const Outcome outcome = worker.run("kettle up --config submit.toml");
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("submit"));
}

TEST_F(Joining, AWorkerComesBackWithNoInvitationAndReadsNone) {
  worker.join(manager);
  worker.down();
  manager.await("kettle status -af Cpus", "");
  const Outcome outcome = worker.run("echo unread | { kettle join --cpus 5 && cat; }");
  EXPECT_THAT(outcome.out, HasSubstr("unread"));
  EXPECT_THAT(outcome.err, HasSubstr("standard input is not read"));
  manager.await("kettle status -af Cpus", "5\n");
}

TEST_F(Joining, AWorkerTakesANewInvitationFromAFileAndDoesNotWaitForOneThatNeverComes) {
  worker.join(manager);
  worker.down();
  worker.must("mkfifo silent && kettle join <>silent && kettle down");
  manager.must("kettle invite --revoke-member $(kettle invite --list | awk '/admitted/ {print $1}')");
  manager.must("kettle invite >invitation");
  worker.must("kettle join --cpus 5 <invitation");
  manager.await("kettle status -af Cpus", "5\n");
}

TEST_F(Joining, AMemberStartsWithAStoreThatCannotBeWrittenUnlessItHasSomethingToRecord) {
  worker.join(manager);
  worker.down();
  worker.must(
      R"(python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])' )"
      R"($KETTLE_HOME/kettle.db "CREATE TRIGGER t BEFORE INSERT ON membership BEGIN SELECT RAISE(FAIL, 'no room'); END")");
  worker.up("");
  worker.down();
  const Node other(work);
  other.up("--cpus 0 --listen 127.0.0.1:0");
  other.must("kettle invite >elsewhere");
  const Outcome outcome = worker.run("kettle join <elsewhere");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex("cannot record .*no room"));
}

TEST_F(Joining, AJobRunsAgainWhenItsWorkerIsKilled) {
  work.write("job.sh",
             "#!/bin/sh\n[ -e \"$1/pid\" ] && exec echo second\necho $$ >\"$1/pid\"\nexec sleep 600\n");
  work.write("job.sub", "executable = job.sh\narguments = " + work.path().string() +
                            "\nshould_transfer_files = YES\noutput = out\nlog = job.log\nqueue\n");
  work.write("manager.toml", "listen = '127.0.0.1:0'\n[submit]\nlease = '5s'\n");
  manager.down();
  manager.up("--config manager.toml --cpus 0");
  worker.join(manager);
  manager.must("kettle submit job.sub");
  manager.await("test -s pid && grep -c '^001 ' job.log", "1\n");
  worker.kill();
  EXPECT_TRUE(eventually([&] { return !is_alive(std::stoi(work.read("pid"))); }));

  const Node other(work);
  other.join(manager);
  manager.must("kettle wait job.log");
  EXPECT_EQ(work.read("out"), "second\n");
  EXPECT_EQ(manager.must("kettle history -af ExitCode NumJobStarts"), "0 2\n");
}

TEST(Examples, ThePoolStartsFromItsFilesAndRunsTheSweep) {
  const TemporaryFolder work;
  const Node shell(work);
  shell.must("cp -R '" KETTLE_SOURCE_DIR "/examples' .");
  for (const char* start : {"first", "again"}) {
    const Outcome outcome = shell.run(R"(
      trap 'examples/pool/pool.sh down pool' EXIT
      examples/pool/pool.sh up pool && rm -rf examples/sweep/results &&
      KETTLE_HOME=$PWD/pool/submit timeout 100 examples/sweep/run.sh)");
    EXPECT_EQ(outcome.status, 0) << start << ": " << outcome;
    EXPECT_THAT(outcome.out, HasSubstr("farthest at 40 degrees"));
    EXPECT_EQ(count_of("Stopped the node", outcome.out), 3U) << outcome;
  }
}

}  // namespace
}  // namespace kettle::testing
