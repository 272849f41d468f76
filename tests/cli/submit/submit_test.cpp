#include <gmock/gmock.h>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

class Submit : public ::testing::Test {
 protected:
  Submit() {
    work.write("job.sh", "#!/bin/sh\n");
    work.write("three.sub", "executable = job.sh\nhold = true\narguments = $(Process)\nqueue 3\n");
    work.write("bare.sub", "executable = job.sh\narguments = $(x:none)\n");
  }

  TemporaryFolder work;
  Node node{work};
};

using DryRun = Submit;

TEST_F(DryRun, NeedsNoNodeAndNoHome) {
  const Outcome outcome = node.run("env -u HOME -u KETTLE_HOME condor_submit -dry-run - three.sub");
  EXPECT_THAT(outcome.out,
              AllOf(StartsWith("Dry-Run job(s)\n"), HasSubstr("\nClusterId=1\n"), HasSubstr("\nArgs=\"2\"\n"),
                    EndsWith(".\n3 job(s) dry-run to cluster 1.\n")));
  EXPECT_EQ(outcome.err, "");
}

TEST_F(DryRun, WritesToAFileButNeverOverTheSubmitFile) {
  EXPECT_EQ(node.must("kettle submit --dry-run ads three.sub"),
            "Dry-Run job(s)...\n3 job(s) dry-run to cluster 1.\n");
  EXPECT_EQ(count_of("\n.\n", work.read("ads")), 3U);
  EXPECT_EQ(node.run("kettle submit -dry-run three.sub").status, 1);
  EXPECT_EQ(node.run("kettle submit -dry-run ./three.sub three.sub").status, 1);
  EXPECT_THAT(work.read("three.sub"), StartsWith("executable"));
}

TEST_F(DryRun, OptionsComeInAnyOrder) {
  for (const std::string words :
       {"-queue 2 -file bare.sub", "--queue 2 bare.sub x=1", "bare.sub -q x in a b",
        "-q 'x from seq 2 |' bare.sub", "-a 'queue 2' - < bare.sub", "executable=job.sh -queue 2"}) {
    EXPECT_EQ(node.must("condor_submit -dry-run /dev/null --terse " + words), "1.0 - 1.1\n") << words;
  }
  EXPECT_EQ(node.must("seq 2 | condor_submit -dry-run /dev/null -terse bare.sub -queue x from -"),
            "1.0 - 1.1\n");
  EXPECT_EQ(node.must("condor_submit -dry-run /dev/null -terse < three.sub"), "1.0 - 1.2\n");
}

TEST_F(DryRun, JsonIsAnArrayOfEveryFilesJobs) {
  node.must("kettle submit --json -dry-run ads.json three.sub three.sub");
  EXPECT_EQ(
      node.must(
          "python3 -c 'import json; print(*(j[\"ClusterId\"] for j in json.load(open(\"ads.json\"))))'"),
      "1 1 1 2 2 2\n");
}

TEST_F(DryRun, ACommandIsRunWithoutAShellAndMustSucceed) {
  EXPECT_THAT(node.must("condor_submit -dry-run - bare.sub -queue 'x from echo a;b >c |'"),
              HasSubstr("Args=\"a;b >c\""));
  EXPECT_THAT(node.run("condor_submit -dry-run - bare.sub -queue 'x from false |'").err,
              HasSubstr("exit status 1"));
}

TEST_F(DryRun, TakesABatchIdAndWarnsOfAttributesThatAreTheSchedulers) {
  const Outcome outcome = node.run("condor_submit -dry-run - -batch-id 7.x three.sub -a +JobStatus=5");
  EXPECT_THAT(outcome.out, HasSubstr("JobBatchId=\"7.x\""));
  EXPECT_THAT(outcome.err, HasSubstr("+JobStatus is ignored"));
}

TEST_F(Submit, QueuedJobsComeWithTheSchedulersTime) {
  node.up();
  node.must("condor_submit three.sub");
  EXPECT_EQ(node.must("condor_q 1.0 -af 'ServerTime >= QDate'"), "true\n");
}

TEST_F(Submit, AnEditThatMissesSaysWhatWasMeantOrIsNotThere) {
  node.up();
  node.must("condor_submit three.sub");
  EXPECT_THAT(node.run("condor_qedit 1.0 request_memory 200").err, HasSubstr("is RequestMemory"));
  EXPECT_EQ(node.run("condor_qedit 1.0 RequestMemory 200 Args '\"a\"'").err, "");
  EXPECT_THAT(node.run("condor_qedit 999 A 1").err, HasSubstr("no cluster 999"));
  EXPECT_THAT(node.run("condor_prio -p 1 1.7").err, HasSubstr("no job 1.7"));
}

TEST_F(Submit, WithNoNodeItSaysHowToStartOne) {
  const Outcome outcome = node.run("kettle submit three.sub");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("kettle up"));
}

TEST_F(Submit, ReportsItsClusterAsScriptsExpect) {
  node.up();
  EXPECT_EQ(node.must("condor_submit three.sub"), "Submitting job(s)...\n3 job(s) submitted to cluster 1.\n");
  EXPECT_EQ(node.must("condor_submit -terse three.sub three.sub"), "2.0 - 2.2\n3.0 - 3.2\n");
  EXPECT_EQ(node.must("kettle submit --json three.sub"), "{\"cluster\": 4, \"jobs\": 3}\n");
  EXPECT_THAT(node.must("condor_submit -verbose three.sub"), HasSubstr("** Proc 5.2:\n"));
}

TEST_F(Submit, JsonWithNoJobsHasNoCluster) {
  work.write("none.sub", "executable = job.sh\nqueue 0\n");
  EXPECT_EQ(node.run("kettle submit --json none.sub").out, "{\"cluster\": null, \"jobs\": 0}\n");
}

TEST_F(Submit, AMistakeInAnyFileQueuesNothing) {
  node.up();
  work.write("bad.sub", "executable = job.sh\nuniverse = local\nqueue\n");
  const Outcome outcome = node.run("condor_submit three.sub bad.sub");
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("bad.sub:2: universe"));
  EXPECT_EQ(node.run("condor_submit -maxjobs 2 three.sub").status, 1);
  EXPECT_EQ(node.must("condor_q -af ProcId"), "");
}

TEST_F(Submit, ARequestThatNoMachineCouldMeetNamesTheLargestOnOffer) {
  node.up("--cpus 4 --memory 4096");
  node.await("condor_status -af Cpus", "4\n");
  const auto warnings = [this](const std::string& line) {
    work.write("big.sub",
               "executable = job.sh\nhold = true\n" + line + "\narguments = $(Item)\nqueue in (1 2 64)\n");
    return node.run("condor_submit big.sub").err;
  };
  EXPECT_THAT(
      warnings("request_memory = $(Item)G"),
      HasSubstr("big.sub:3: warning: request_memory is 64 GB, but the most that any machine has is 4 GB"));
  EXPECT_THAT(warnings("request_disk = 900T"), HasSubstr("request_disk is 900 TB"));
  EXPECT_THAT(warnings("request_gpus = 1"),
              HasSubstr("request_gpus is 1, but the most that any machine has is 0"));
  EXPECT_THAT(warnings("requirements = Cpus > 1 && HasLaser"), HasSubstr("the requirement `HasLaser`"));
  EXPECT_THAT(warnings("request_cpus = Cpus"), Not(HasSubstr("machine")));
}

TEST_F(Submit, APoolWithNoMachinesGetsNoSuchWarning) {
  node.up("--cpus 0");
  EXPECT_EQ(node.run("condor_submit three.sub -a request_memory=1T").err, "");
}

TEST_F(Submit, TheSubmittersVariablesOutliveTheNode) {
  node.up();
  node.must("SITE=north condor_submit three.sub -a 'arguments = $ENV(SITE)' -a 'getenv = SITE'");
  node.down();
  node.up();
  EXPECT_EQ(node.must("condor_q 1.2 -af Args Environment"), "north SITE=north\n");
}

}  // namespace
}  // namespace kettle::testing
