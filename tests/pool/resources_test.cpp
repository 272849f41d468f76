// Real jobs that use too much, or too little.

#include <gmock/gmock.h>
#include <sched.h>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Resources : public ::testing::Test {
 protected:
  void up(const std::string& settings = "") const {
    work.write("kettle.toml", "[execute]\ncgroup = false\n" + settings + '\n');
    node.up("--cpus 2 --memory 2048 --config kettle.toml");
  }

  void submit(const std::string& script, const std::string& commands) const {
    work.write("job.sh", script);
    work.write("job.sub",
               "executable = /bin/sh\narguments = job.sh\nlog = job.log\noutput = out\nerror = err\n"
               "environment = \"PATH=/usr/bin:/bin STAND_IN=" STAND_IN_PROGRAM "\"\n" +
                   commands + "\nqueue\n");
    node.must("kettle submit job.sub");
  }

  /// Once it has this in it.
  [[nodiscard]] std::string why_with(const std::string& part) const {
    std::string text;
    EXPECT_TRUE(eventually([&] {
      return (text = node.must("kettle why 1.0 | tr -s ' \\n' ' '")).find(part) != std::string::npos;
    })) << text;
    return text;
  }

  TemporaryFolder work;
  Node node{work};
};

/// It takes 320 MB, unless it has been given that much.
const std::string hog = R"sh(
  echo began; echo growing >&2
  grep -q '^Memory = [12]..$' "$_CONDOR_MACHINE_AD" || exit 0
  $STAND_IN share >/dev/null & $STAND_IN share >/dev/null & $STAND_IN share >/dev/null &
  $STAND_IN share >/dev/null & $STAND_IN share >/dev/null)sh";

TEST_F(Resources, AJobThatOverrunsItsMemoryIsHeldWithItsPeakAndItsStreams) {
  up();
  submit(hog,
         "should_transfer_files = YES\ntransfer_input_files = job.sh\ntransfer_output_files = never_made");
  node.await("condor_q -af JobStatus HoldReasonCode HoldReasonSubCode 'MemoryUsage > 128'",
             "5 34 102 true\n");
  const std::string peak = lines_of(node.must("condor_q -af MemoryUsage")).at(0);
  EXPECT_THAT(node.must("condor_q -af HoldReason"),
              AllOf(HasSubstr("limit of 128 MB"), HasSubstr(peak + " MB"), HasSubstr("request_memory")));
  EXPECT_EQ(work.read("out") + work.read("err"), "began\ngrowing\n");
  node.must("condor_qedit 1 RequestMemory 1024 && condor_release 1");
  node.await("condor_q -af HoldReasonCode MemoryProvisioned", "12 1024\n");
}

TEST_F(Resources, WithRetryRequestMemoryItRunsAgainWithMore) {
  up();
  submit(hog, "retry_request_memory = 256, 1G\nmax_retries = 0");
  node.await("condor_history -af ExitCode NumJobStarts NumJobCompletions RequestMemory MemoryProvisioned",
             "0 3 1 1024 1024\n");
  EXPECT_THAT(work.read("job.log"), HasSubstr("it went over its 256 MB of memory, and now asks for 1024 MB"));
}

TEST_F(Resources, OnceItsRetriesAreSpentItIsHeld) {
  up();
  submit(hog, "retry_request_memory_increase = 128\nretry_request_memory_max = 256");
  node.await("condor_q -af HoldReasonCode NumJobStarts RequestMemory", "34 2 256\n");
}

TEST_F(Resources, WhereMemoryIsNotEnforcedAPolicySeesItGrow) {
  up("enforce_memory = false\ncpu_limit = \"cap\"");
  EXPECT_EQ(node.must("condor_status -af Enforcement MemoryEnforced CpuLimit"), "process_tree false none\n");
  submit("head -c 20M /dev/urandom > $TMPDIR/big" + hog,
         "periodic_hold = MemoryUsage > 200 && DiskUsage > 20000");
  node.await("condor_q -af HoldReasonCode 'RemoteUserCpu + RemoteSysCpu > 0' 'CpusUsage > 0'",
             "3 true true\n");
}

TEST_F(Resources, WhySaysThatKettlePinnedFourBusyThreadsToOneCore) {
  up("cpu_limit = \"pin\"");
  submit("exec $STAND_IN spin", "");
  EXPECT_THAT(why_with("4 busy threads shared 1 core;"),
              AllOf(HasSubstr("Kettle pinned the job to core"), HasSubstr("kettle.toml:3")));
}

TEST_F(Resources, WhySaysThatAJobPinnedItsOwnFourBusyThreads) {
  up();
  submit("taskset -c " + std::to_string(::sched_getcpu()) + " $STAND_IN spin; true", "");
  const std::string why = why_with("4 busy threads shared 1 core; Kettle applied no cap");
  EXPECT_THAT(why, Not(HasSubstr("Kettle pinned")));
  if (node.must("nproc") != "1\n") {
    EXPECT_THAT(why, HasSubstr("the job itself narrowed its affinity"));
  }
}

}  // namespace
}  // namespace kettle::testing
