// Floods, full disks, old history and backups, on real nodes.

#include <gmock/gmock.h>
#include <sys/socket.h>

#include <atomic>
#include <fstream>
#include <thread>

#include "messages/handshake.hpp"
#include "runtime/client/client.hpp"
#include "runtime/platform/unix_socket.hpp"
#include "tests/pool/fixture.hpp"
#include "tests/runtime/files/conditions.hpp"

namespace kettle::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::HasSubstr;

class Bounds : public ::testing::Test {
 protected:
  Bounds() {
    work.write("one.sub", "executable = /bin/true\nlog = one.log\nqueue\n");
    work.write("held.sub", "executable = /bin/true\nhold = true\nqueue 20000\n");
  }

  std::size_t peak_mib() const {
    const std::string status = "/proc/" + std::to_string(node.pid().value()) + "/status";
    return std::stoul(node.must("awk '/VmHWM/ {print $2}' " + status)) / 1024;
  }

  static void fill(const fs::path& folder) {
    for (std::ofstream filler(folder / "filler"); filler;) filler << std::string(4096, 'x') << std::flush;
  }

  TemporaryFolder work;
  Node node{work};
};

TEST_F(Bounds, OthersAreServedWhileOneClientAsksWithoutEndAndReadsNothing) {
  node.up();
  node.must("kettle submit held.sub");
  std::string requests = pack_frame({}, Hello{}).value();
  for (std::uint64_t id = 1; id <= 10'000; ++id) requests += pack_frame({{id}}, QueryJobs{}).value();
  std::vector<Descriptor> links;
  while (links.size() < 20) {
    const Descriptor& link = links.emplace_back(platform::connect_unix(node.home().socket()).value());
    ASSERT_GT(::send(link.get(), requests.data(), requests.size(), MSG_DONTWAIT), 0);
  }
  node.must("kettle run one.sub");
  EXPECT_EQ(node.must("kettle q 1 -af ProcId | wc -l"), "20000\n");
  EXPECT_LT(peak_mib(), 500U);
}

TEST_F(Bounds, OthersAreServedDuringAFloodOfCostlyQueriesAndWaits) {
  node.up();
  node.must("kettle submit held.sub && kettle rm -constraint 'ProcId < 10000'");
  std::vector<Client> waiting;
  while (waiting.size() < 200) {
    Client& client = waiting.emplace_back(Client::connect(node.home()).value());
    ASSERT_TRUE(client.send(ReadEvents{{1'000'000}, {}, 60'000}));
  }
  const JobSelection costly{.constraint = "ProcId * ProcId == 2"};
  std::atomic<int> answered = 0;
  std::vector<std::jthread> flood;
  while (flood.size() < 50) {
    flood.emplace_back([&](const std::stop_token& stop) {
      Client client = Client::connect(node.home()).value();
      for (; !stop.stop_requested(); ++answered)
        ASSERT_TRUE(client.call(QueryJobs{costly}) && client.call(QueryHistory{costly}));
    });
  }
  ASSERT_TRUE(eventually([&] { return answered > 50; }));
  node.must("kettle run one.sub");
  EXPECT_EQ(node.must("kettle history 2 -af JobStatus"), "4\n");
  for (std::jthread& thread : flood) thread.request_stop();
}

TEST_F(Bounds, WithAFullDiskNothingIsAcknowledgedQueriesWorkAndTheNodeRecovers) {
  const SmallDisk disk(node.home().folder(), 8U << 20U);
  if (!disk) GTEST_SKIP() << "needs the right to mount";
  work.write("node.toml", "listen = '127.0.0.1:0'\n[execute]\nscratch = '" + work.path().native() + "'\n");
  fs::permissions(work.path(), fs::perms::all);
  work.write("slow.sub",
             "executable = /bin/sh\narguments = \"-c 'echo >>runs; until [ -e go ]; do sleep 0.02; done'\"\n"
             "log = slow.log\nshould_transfer_files = NO\nqueue\n");
  node.up("--config node.toml --cpus 2");
  node.must("kettle run one.sub && kettle submit slow.sub");
  node.await("kettle q -af JobStatus; wc -l <runs", "2\n1\n");
  fill(node.home().folder());

  const auto expect_failure = [&](const std::string& line, const std::string& words) {
    const Outcome outcome = node.run(line);
    EXPECT_NE(outcome.status, 0) << line;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("disk is full"), HasSubstr(words))) << line;
  };
  expect_failure("kettle invite", "not acknowledged");
  node.must("touch go");
  node.await("kettle q -af JobStatus", "");
  expect_failure("kettle submit one.sub", "takes no changes");
  expect_failure("kettle hold -all", "takes no changes");
  EXPECT_THAT(node.must("kettle why | sed -n 1p"), HasSubstr("disk is full"));
  EXPECT_EQ(node.must("kettle history -af ClusterId"), "1\n");
  node.must("kettle status && kettle backup copy");
  EXPECT_THAT(work.read("slow.log"), ::testing::Not(HasSubstr("Job terminated")));

  fs::remove(node.home().folder() / "filler");
  node.must("kettle wait slow.log && kettle run one.sub");
  EXPECT_EQ(node.must("kettle history -af ClusterId; wc -l <runs"), "3\n2\n1\n1\n");
  node.down();
}

TEST_F(Bounds, ALogOnAFullDiskGetsEachEventOnceThereIsRoomEvenAfterARestart) {
  const SmallDisk disk(work / "small", 1U << 20U);
  if (!disk) GTEST_SKIP() << "needs the right to mount";
  work.write("full.sub", "executable = /bin/true\nlog = small/full.log\nqueue 5\n");
  fill(work / "small");
  node.up();
  node.must("kettle submit full.sub && kettle run one.sub && kettle wait one.log");
  node.await("kettle q -af ProcId", "");
  node.down();
  node.up();
  EXPECT_EQ(work.read("small/full.log"), "");
  fs::remove(work / "small/filler");
  node.await("grep -c 'Job terminated' small/full.log", "5\n");
  EXPECT_EQ(count_of("Job submitted", work.read("small/full.log")), 5U);
  EXPECT_EQ(count_of("Job terminated", work.read("one.log")), 1U);
}

TEST_F(Bounds, AShorterRetentionTakesEffectOnReloadAndNoIdIsReused) {
  work.write("node.toml", "");
  node.up("--config node.toml --cpus 1");
  node.must("kettle run one.sub");
  EXPECT_EQ(node.must("kettle history -af ClusterId"), "1\n");
  work.write("node.toml", "[submit]\nkeep_history = '1s'\n");
  node.must("kettle reload");
  node.await("kettle history -af ClusterId", "");
  node.down();
  node.up("--config node.toml --cpus 1");
  EXPECT_THAT(node.must("kettle submit one.sub"), HasSubstr("cluster 2"));
  node.await("kettle q -af ClusterId; kettle history -af ClusterId", "");
}

TEST_F(Bounds, ANewerStoreIsRefusedAndNothingInItsHomeIsTouched) {
  node.up();
  node.must("kettle run one.sub");
  node.down();
  // The schema's version is a big-endian number at offset 60 of a database.
  node.must("kettle backup newer && mkdir -p newer/spool/1.0 newer/execute/left && touch newer/kettle.pid");
  std::fstream(work / "newer/kettle.db").seekp(63).put(2);
  const std::string listing = "find newer -printf '%p %m %s %T@\\n' | sort; sha256sum newer/kettle.db";
  const std::string before = node.must(listing);
  EXPECT_THAT(node.run("KETTLE_HOME=newer kettle up").err, HasSubstr("a newer Kettle"));
  EXPECT_EQ(node.must(listing), before);
}

TEST_F(Bounds, ABackupMadeUnderLoadRunsEveryJobThatItHasToTheEnd) {
  work.write("node.toml", "[execute]\ncpus = 3\n");
  work.write("many.sub", "executable = /bin/true\nqueue 20\n");
  node.up("--config node.toml --memory 3000");
  Command load =
      node.start("until [ -e stop ]; do kettle submit many.sub && echo >>acknowledged; sleep 0.05; done");
  ASSERT_TRUE(eventually([&] { return lines_of(node.must("kettle history -af ProcId")).size() > 100; }));
  const std::size_t acknowledged = work.read("acknowledged").size();
  const Node restored(work);
  node.must("kettle backup " + restored.home().folder().native() + " && touch stop");
  load.wait();
  node.down();
  fs::remove(work / "node.toml");

  EXPECT_EQ(restored.must("find \"$KETTLE_HOME\" -perm /077"), "");
  node.must("cmp \"$KETTLE_HOME/identity.pem\" " + restored.home().identity().native());
  EXPECT_THAT(restored.must("kettle up 2>&1"), HasSubstr("3 cpus, 3000 MB"));
  restored.await("kettle q -af ProcId", "");
  const auto ended = lines_of(restored.must("kettle history -af ClusterId ProcId ExitCode"));
  const std::set<std::string> distinct(ended.begin(), ended.end());
  EXPECT_EQ(distinct.size(), ended.size());
  EXPECT_GE(ended.size(), acknowledged * 20);
  EXPECT_EQ(ended.size() % 20, 0U);
  for (std::size_t job = 0; job < ended.size(); ++job)
    ASSERT_TRUE(distinct.contains(std::to_string(job / 20 + 1) + " " + std::to_string(job % 20) + " 0"))
        << job;
}

TEST_F(Bounds, AJobResumesFromItsCheckpointInABackup) {
  const std::string folder = work.path().native();
  work.write("job.sh", "#!/bin/sh\necho >>" + folder +
                           "/starts\n[ -e state ] || { echo saved >state; exit 85; }\n" + "until [ -e " +
                           folder + "/go ]; do sleep 0.02; done\ncat state\n");
  work.write(
      "job.sub",
      "executable = job.sh\nshould_transfer_files = YES\ncheckpoint_exit_code = 85\noutput = out\nqueue\n");
  work.write("node.toml", "[submit]\nspool = '" + folder + "/elsewhere'\n");
  node.up("--config node.toml --cpus 1");
  node.must("kettle submit job.sub");
  node.await("wc -l <starts; kettle q -af CheckpointNumber", "2\n0\n");
  const Node restored(work);
  EXPECT_THAT(node.must("kettle backup --json first"), HasSubstr("\"checkpoints\": 1"));
  node.must("KETTLE_HOME=first kettle backup " + restored.home().folder().native());
  node.down();
  fs::remove_all(work / "elsewhere");
  EXPECT_TRUE(fs::remove(restored.home().default_config()));
  restored.must("touch go && kettle up --cpus 1");
  restored.await("kettle history -af ExitCode", "0\n");
  EXPECT_EQ(work.read("out"), "saved\n");
  EXPECT_EQ(work.read("starts").size(), 3U);
}

TEST_F(Bounds, AnOldBackupAdoptsTheJobsThatItKnowsAndLaterOnesAreEnded) {
  work.write("job.sh", "#!/bin/sh\necho $$ >>$1\nuntil [ -e go ]; do sleep 0.02; done\n");
  work.write("job.sub", "executable = job.sh\narguments = $(name)\nshould_transfer_files = NO\nqueue\n");
  node.up("--cpus 0 --listen 127.0.0.1:0");
  const Node worker(work);
  worker.join(node);
  const auto start = [&](const Node& host, const std::string& name) {
    host.must("kettle submit name=" + name + " job.sub");
    host.await("wc -l <" + name, "1\n");
    return std::stoi(work.read(name));
  };
  start(node, "known");
  const Node restored(work);
  node.must("kettle backup " + restored.home().folder().native());
  const pid_t later = start(node, "later");
  node.kill();

  restored.up("");
  start(restored, "same_id");
  EXPECT_TRUE(eventually([&] { return !is_alive(later); }));
  restored.must("touch go");
  restored.await("kettle history -af ClusterId Args ExitCode | sort", "1 known 0\n2 same_id 0\n");
  EXPECT_EQ(lines_of(work.read("known")).size(), 1U);
}

TEST_F(Bounds, ABackupOverwritesNothingAndLeavesNothingIfItFails) {
  EXPECT_THAT(node.run("kettle backup copy").err, HasSubstr("has no store"));
  EXPECT_FALSE(fs::exists(work / "copy"));
  node.up();
  node.must("mkdir copy && kettle backup copy");
  const std::string before = work.read("copy/kettle.db");
  node.must("kettle run one.sub");
  for (const std::string taken : {"copy", "one.sub", "\"$KETTLE_HOME\""})
    EXPECT_THAT(node.run("kettle backup " + taken).err, HasSubstr("overwrites nothing")) << taken;
  EXPECT_TRUE(work.read("copy/kettle.db") == before);
  EXPECT_NE(node.run("ulimit -f 16; kettle backup cut").status, 0);
  EXPECT_TRUE(fs::is_empty(work / "cut"));
}

TEST_F(Bounds, OnlyAnAdministratorMayMakeABackup) {
  if (::geteuid() != 0) GTEST_SKIP() << "needs root";
  node.up();
  fs::permissions(work.path(), fs::perms::all);
  const Outcome outcome = node.run(
      "chmod 755 \"$KETTLE_HOME/..\" && mkdir -p bin libexec/kettle && kettle=$(command -v kettle) && cp "
      "$kettle bin && "
      "cp $(dirname $kettle)/../libexec/kettle/kettle-backup libexec/kettle && "
      "setpriv --reuid 54321 --regid 54321 --clear-groups bin/kettle backup copy");
  EXPECT_THAT(outcome.err, HasSubstr("only root, or the user who runs the node"));
  EXPECT_FALSE(fs::exists(work / "copy"));
}

}  // namespace
}  // namespace kettle::testing
