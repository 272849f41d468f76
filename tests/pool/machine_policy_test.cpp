// A machine's policy and draining, against real nodes.

#include <gmock/gmock.h>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::HasSubstr;

class MachinePolicies : public ::testing::Test {
 protected:
  void up(const std::string& settings) const {
    work.write("node.toml", "[execute]\ncpus = 2\nmemory = '2G'\n" + settings + '\n');
    node.up("--config node.toml");
  }

  /// The job leaves its pid in `pid`, and ends once there is a file `done`.
  void submit() const {
    work.write("job.sh", "echo $$ > pid.new; mv pid.new pid; while [ ! -e done ]; do sleep 0.1; done");
    work.write("job.sub",
               "executable = /bin/sh\narguments = job.sh\nlog = job.log\nshould_transfer_files = NO\n"
               "environment = PATH=/usr/bin:/bin\nqueue\n");
    node.must("kettle submit job.sub");
    node.await("ls pid", "pid\n");
  }

  void await_slots(const std::string& expected) const {
    node.await("condor_status -af State Activity | xargs", expected + '\n');
  }
  void await_events(const std::string& codes) const {
    node.await("grep -o '^0[0-9][0-9]' job.log | grep -v '006\\|040' | xargs", codes + '\n');
  }

  TemporaryFolder work;
  Node node{work};
};

TEST_F(MachinePolicies, AJobIsSuspendedWhileSomeoneIsAtTheConsole) {
  up("suspend = 'ConsoleIdle == 0'");
  submit();
  node.must("touch -d '+1 hour' \"$KETTLE_HOME/activity\"");
  await_slots("Unclaimed Idle Claimed Suspended");
  node.await("cut -d ' ' -f 3 /proc/$(cat pid)/stat", "T\n");
  node.await("condor_q -af JobStatus", "7\n");
  EXPECT_THAT(node.must("kettle why 1.0 --json"), HasSubstr("policy suspended it by `ConsoleIdle == 0`"));
  node.must("rm \"$KETTLE_HOME/activity\"; touch done");
  await_events("000 001 010 011 005");
}

TEST_F(MachinePolicies, DrainingLetsAJobRunOrEvictsItAndCanBeCancelled) {
  up("");
  submit();
  node.must("kettle drain -peaceful -reason 'new disks'");
  await_slots("Drained Retiring Claimed Retiring");
  EXPECT_EQ(node.must("condor_status -af Draining DrainReason | uniq"), "true new disks\n");
  node.must("kettle drain -quick -reason 'new disks'");
  await_slots("Drained Idle");
  await_events("000 001 004");
  EXPECT_THAT(work.read("job.log"), HasSubstr("its machine was drained: new disks"));
  EXPECT_FALSE(is_alive(std::stoi(work.read("pid"))));

  node.must("touch done; kettle drain -cancel");
  await_events("000 001 004 001 005");
  await_slots("Unclaimed Idle");
}

TEST_F(MachinePolicies, ARuleThatEvaluatesToAnErrorCountsAsFalseAndIsLoggedOnce) {
  up("rank = 'TARGET.Owner * 2'\npreempt = 'TARGET.Owner > 5'");
  submit();
  submit();
  node.await("grep -c 'policy preempt (.*node.toml:5) evaluates to an error' \"$KETTLE_HOME/kettle.log\"",
             "1\n");
  EXPECT_EQ(node.must("condor_status -af CurrentRank Activity | xargs"), "0.0 Idle 0.0 Busy 0.0 Busy\n");
  node.must("touch done; condor_wait job.log");
  EXPECT_EQ(node.must("grep -o 'policy [a-z]*' \"$KETTLE_HOME/kettle.log\" | sort | xargs"),
            "policy preempt policy rank\n");
}

TEST_F(MachinePolicies, AStartThatEvaluatesToAnErrorKeepsTheMachineForItsOwner) {
  up("start = 'KeyboardIdle > \"long\"'");
  await_slots("Owner Idle");
  node.await("grep -c 'policy start (.*node.toml:4)' \"$KETTLE_HOME/kettle.log\"", "1\n");
}

}  // namespace
}  // namespace kettle::testing
