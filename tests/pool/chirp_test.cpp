// `condor_chirp`, from real jobs.

#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Chirps : public ::testing::Test {
 protected:
  /// The script has `chirp`, which shows what is printed on either stream, and the status if it is not 0.
  void describe(const std::string& script, const std::string& commands = "queue") const {
    work.write("job.sh",
               "#!/bin/sh\nchirp() { ${program:-$KETTLE_CHIRP} \"$@\" 2>&1 || echo \"status $?\"; }\n" +
                   script + "\n");
    // Under the sanitizers each call takes 40 MB.
    work.write("job.sub",
               "executable = job.sh\noutput = out\nlog = job.log\nrequest_memory = 512\n" + commands + "\n");
  }

  [[nodiscard]] std::string output_of(const std::string& script) const {
    describe(script);
    node.must("kettle run job.sub");
    return work.read("out");
  }

  /// Leaves a job running, and gives the assignments with which another process speaks as it.
  [[nodiscard]] std::string environment_of_a_running_job() const {
    describe("echo _KETTLE_JOB_SOCKET=$_KETTLE_JOB_SOCKET _KETTLE_JOB_KEY=$_KETTLE_JOB_KEY; exec sleep 600");
    node.must("kettle submit job.sub");
    node.await("wc -l <out", "1\n");
    return lines_of(work.read("out")).at(0) + ' ';
  }

  TemporaryFolder work;
  Node node{work};
};

TEST_F(Chirps, AJobReadsAndSetsItsAttributesAndWritesToItsLog) {
  node.up();
  EXPECT_EQ(output_of(R"(
    chirp set_job_attr Once 5; chirp set_job_attr Less -Once; chirp set_job_attr_delayed ChirpPhase '"a b"'
    for name in once Less ProcId Unset; do chirp get_job_attr $name; done
    chirp get_job_attr_delayed ChirpPhase
    chirp -json get_job_attr Once
    chirp ulog '-- half way --'; chirp ulog 'a
...
005 (001.000.000) 2023-11-14 22:13:20 Job terminated.')"),
            "5\n -Once\n0\nUNDEFINED\n\"a b\"\n{\n  \"Once\": 5\n}\n");
  EXPECT_EQ(node.must("kettle history -af Once Less ChirpPhase"), "5 -5 a b\n");
  EXPECT_THAT(work.read("job.log"), ContainsRegex("\n008 [^\n]* -- half way --\n\\.\\.\\.\n"));
  EXPECT_EQ(node.must("grep ^0 job.log | cut -c1-3 | xargs"), "000 001 008 008 005\n");
}

TEST_F(Chirps, AJobCannotChangeWhoseItIsWhatItRunsOrWhereItsFilesGo) {
  node.up();
  const std::string out = output_of(R"(
    for name in Cmd Out Iwd Owner; do chirp set_job_attr $name '"changed"'; done
    chirp set_job_attr Broken '1 +')");
  for (const std::string name : {"Cmd", "Out", "Iwd", "Owner"}) EXPECT_THAT(out, HasSubstr(name));
  EXPECT_EQ(count_of("status 255\n", out), 5U) << out;
  EXPECT_EQ(count_of("changed", node.must("kettle history -af Cmd Out Iwd Owner")), 0U);
}

TEST_F(Chirps, ManyCallsAtOnceAreAllAnswered) {
  node.up();
  EXPECT_EQ(output_of("for n in 1 2 3 4 5 6; do chirp set_job_attr Part$n $n & done; wait"), "");
  EXPECT_EQ(node.must("kettle history -af 'Part1 + Part2 + Part3 + Part4 + Part5 + Part6'"), "21\n");
}

TEST_F(Chirps, ALongPathToTheSocketIsNoObstacle) {
  const std::string scratch = work / std::string(120, 's');
  work.write("node.toml", "[execute]\nscratch = \"" + scratch + "\"\n");
  node.up("--config node.toml");
  EXPECT_EQ(output_of("[ ${#_KETTLE_JOB_SOCKET} -gt 120 ] && chirp get_job_attr ClusterId"), "1\n");
}

TEST_F(Chirps, TheyReachTheSubmitHostFromAWorkerThatSharesNoAccounts) {
  node.up("--cpus 0 --listen 127.0.0.1:0");
  const Node worker(work);
  work.write("worker.toml", "file_system_domain = \"elsewhere\"\n");
  worker.join(node, "--config worker.toml");
  // A slot's own uid may be unable to reach the build, so the program goes along.
  describe("program=./condor_chirp; chirp set_job_attr Uid $(/usr/bin/id -u); chirp ulog hello",
           "transfer_input_files = " KETTLE_BUILD_DIR "/libexec/kettle/condor_chirp\nqueue");
  node.must("kettle run job.sub");
  EXPECT_EQ(work.read("out"), "");
  EXPECT_EQ(node.must("kettle history -af 'Uid > 0'"), "true\n");
  EXPECT_THAT(work.read("job.log"), HasSubstr(" hello\n"));
}

TEST_F(Chirps, AKeyIsGoodOnlyWhileItsJobRuns) {
  node.up();
  const std::string as_job = environment_of_a_running_job();
  node.must(as_job + "kettle chirp set_job_attr Step 1");
  EXPECT_EQ(node.must("kettle q -af Step"), "1\n");
  node.must("kettle rm 1 && kettle wait job.log");
  EXPECT_EQ(node.run(as_job + "kettle chirp set_job_attr Step 2").status, 255);
  EXPECT_EQ(node.must("kettle history -af Step"), "1\n");
}

TEST_F(Chirps, AJobsKeyIsNoUseToAnotherUser) {
  if (::geteuid() != 0) GTEST_SKIP() << "needs root";
  node.up();
  node.must("chmod 755 . && cp '" KETTLE_BUILD_DIR "/bin/kettle' .");
  const Outcome outcome =
      node.run(environment_of_a_running_job() +
               "setpriv --reuid 54321 --regid 54321 --clear-groups ./kettle chirp set_job_attr Step 1");
  EXPECT_EQ(outcome.status, 255) << outcome;
  EXPECT_EQ(count_of("cannot reach", outcome.err), 0U) << outcome;
  EXPECT_EQ(node.must("kettle q -af Step"), "undefined\n");
}

}  // namespace
}  // namespace kettle::testing
