// userprio, drain and capacity, against real nodes.

#include <gmock/gmock.h>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

class Sharing : public ::testing::Test {
 protected:
  void up(const std::string& settings = "") const {
    work.write("node.toml", "name = 'ash.lab'\n" + settings);
    node.up("--config node.toml --cpus 4 --memory 4096");
  }

  /// A job that runs until there is a file called "go".
  void start_job(const std::string& commands = "") const {
    work.write("job.sub",
               "executable = /bin/sh\ntransfer_executable = false\nshould_transfer_files = no\n"
               "arguments = \"-c 'until test -e go; do sleep 0.05; done'\"\n" +
                   commands + "\nqueue\n");
    node.must("kettle submit job.sub");
    node.await("kettle status -claimed -af Activity", "Busy\n");
  }

  TemporaryFolder work;
  Node node{work};
};

TEST_F(Sharing, UserprioShowsUsageAndItsEditsOutlastARestart) {
  const std::string groups = "[[fair_share.group]]\nname = 'physics'\nquota = 3\nfactor = 10\nusers = '*'\n";
  const std::string ada = "condor_userprio ada -af Name PriorityFactor WeightedResourcesUsed";
  up(groups);
  start_job("accounting_group = physics\naccounting_group_user = ada\nrequest_cpus = 2");
  node.await(ada, "physics.ada@ash.lab 10.0 2.0\n");
  EXPECT_THAT(node.must("kettle userprio"),
              ContainsRegex("\nphysics +3.00 +no [^\n]+\n  physics.ada@ash.lab "));
  EXPECT_THAT(node.must("kettle userprio --json -constraint '!IsAccountingGroup'"),
              AllOf(HasSubstr(R"("ResourcesUsed": 1)"), Not(HasSubstr("Quota"))));
  EXPECT_EQ(node.must("kettle userprio --json nobody"), "[]\n");
  EXPECT_EQ(node.must("condor_userprio -setfactor physics.ada@ash.lab 25"),
            "The priority factor of physics.ada@ash.lab was set to 25.000000\n");
  work.write("go", "");
  node.await(ada, "physics.ada@ash.lab 25.0 0.0\n");
  node.down();
  up(groups);
  node.await(ada, "physics.ada@ash.lab 25.0 0.0\n");
  node.must("condor_userprio -resetall");
  EXPECT_EQ(node.must("condor_userprio ada -af WeightedAccumulatedUsage"), "0.0\n");
  node.must("condor_userprio -delete physics.ada");
  EXPECT_EQ(node.must(ada), "");
}

TEST_F(Sharing, AWorkerDrainsItselfAndWaitsForItsJobToFinish) {
  node.up("--cpus 0 --listen 127.0.0.1:0");
  const Node worker(work);
  worker.join(node);
  start_job();
  Command drain = worker.start("exec kettle drain --wait");
  node.await("kettle status -constraint PartitionableSlot -af State", "Drained\n");
  EXPECT_THAT(worker.must("kettle capacity"), AllOf(ContainsRegex("Cores +0 +2\n"), HasSubstr("Draining")));
  EXPECT_THAT(drain.out(), Not(HasSubstr("have gone")));
  work.write("go", "");
  const Outcome outcome = drain.wait();
  EXPECT_THAT(outcome.out, HasSubstr("Its jobs have gone")) << outcome;
  node.await("kettle history -af NumJobStarts ExitCode", "1 0\n");
  EXPECT_THAT(worker.run("kettle drain -cancel $(kettle status -af Machine)").err, HasSubstr("name none"));
  worker.must("kettle drain -cancel");
  node.await("kettle status -af State", "Unclaimed\n");
}

TEST_F(Sharing, CondorDrainVacatesByDefault) {
  up();
  start_job();
  EXPECT_THAT(node.run("condor_drain elm").err, HasSubstr("no machine called elm"));
  node.must("condor_drain -wait -reason 'new disks' ash");
  node.await("kettle q -af JobStatus", "1\n");
  node.must("condor_drain -cancel slot1@ash.lab");
  node.await("kettle q -af JobStatus NumJobStarts", "2 2\n");
  node.must("condor_drain -fast -resume-on-completion -wait ash");
  node.await("kettle q -af JobStatus NumJobStarts", "2 3\n");
}

TEST_F(Sharing, CapacityCountsWhatIsLeftAndWhatWouldFit) {
  up("[execute]\nstart = 'TARGET.RequestCpus =!= 3'\n[execute.resources]\nLasers = 2\n");
  start_job("request_memory = 3G\nrequest_lasers = 1");
  EXPECT_THAT(node.must("LC_ALL=C kettle capacity"),
              AllOf(ContainsRegex("Cores +3 +4\n"), ContainsRegex("Lasers +1 +2\n"),
                    HasSubstr("memory: 2 free cores"), HasSubstr("#")));
  EXPECT_THAT(node.must("LC_ALL=C.UTF-8 kettle capacity"), HasSubstr("\u2588"));
  EXPECT_THAT(node.must("kettle capacity --cpus 1 --memory 1G"),
              AllOf(HasSubstr(" 1 could start now"), HasSubstr(" 4 at most")));
  EXPECT_THAT(node.must("kettle capacity --cpus 3"), HasSubstr(" 0 at most"));
  EXPECT_THAT(node.must("kettle capacity --gpus 1 --json"), HasSubstr(R"("at_most": 0)"));
  EXPECT_THAT(node.must("kettle capacity job.sub --csv"),
              ContainsRegex("\nash.lab,open,3,4,1024,4096,.*,2,1,2,0,1\n"));
  EXPECT_THAT(node.must("kettle capacity job.sub --memory 100 --csv"), ::testing::EndsWith(",1,2\n"));
  EXPECT_THAT(node.must("kettle capacity -constraint false"), HasSubstr("no machines"));
  EXPECT_EQ(node.must("kettle q -af ClusterId"), "1\n");
}

}  // namespace
}  // namespace kettle::testing
