#include "runtime/event_log/log_writer.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <cstdlib>
#include <ctime>

#include "tests/runtime/files/conditions.hpp"
#include "tests/runtime/store/clusters.hpp"
#include "tests/support/actor_probe.hpp"
#include "tests/support/temporary_folder.hpp"

namespace kettle::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using SharedCluster = std::shared_ptr<const submit::Cluster>;

std::size_t count_of(std::string_view part, std::string_view text) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

class LogWriterTest : public ::testing::Test {
 protected:
  LogWriterTest() {
    ::setenv("TZ", "UTC", 1);
    ::tzset();
  }

  SharedCluster logging_to(const std::string& name, std::uint32_t jobs = 1, Account owner = own_account()) {
    return cluster_of(++clusters_, std::move(owner), {queue_of(jobs, {{"log", folder_ / name}})});
  }

  /// About all the cluster's jobs.
  ClusterEvent event(const SharedCluster& cluster, EventDetail detail = JobSubmitted{{"ash"}}) {
    const JobRange jobs{cluster->facts().id, 0, cluster->job_count() - 1};
    return {{{++events_}, 1'700'000'000, jobs, std::move(detail)}, cluster};
  }

  template <class Request = WriteEvents>
  void write(Request request) {
    const EventNumber last = request.events.back().event.number;
    probe_.deliver(writer_, std::move(request));
    EXPECT_EQ(catch_up(), last);
  }

  EventNumber catch_up() {
    for (;;) {
      probe_.wake(writer_);
      if (const auto written = probe_.take<EventsWritten>(); written.behind.empty()) return written.through;
    }
  }

  TemporaryFolder folder_;
  ActorProbe probe_;
  LogWriter writer_;
  std::uint32_t clusters_ = 0;
  std::uint64_t events_ = 0;
};

TEST_F(LogWriterTest, WritesEachKindOfEventAsHTCondorReadsIt) {
  const auto cluster = logging_to("new/folder/job.log");
  const Usage usage{100'000, 90'061.5, 2, 0};
  write({{event(cluster), event(cluster, JobExecuting{{"birch"}, "slot1_1@birch"}),
          event(cluster, JobEvicted{"", usage}), event(cluster, JobEvicted{"retried", {}, ExitedWith{1}}),
          event(cluster, JobHeld{{HoldCode::input_transfer, 2, "in.txt: gone"}}),
          event(cluster, JobReleased{"back"}), event(cluster, JobTerminated{KilledBy{9}, usage, 10, 20}),
          event(cluster, std::monostate{}), event(cluster, JobAborted{"enough"})}});
  EXPECT_EQ(folder_.read("new/folder/job.log"),
            "000 (001.000.000) 2023-11-14 22:13:20 Job submitted from host: <ash>\n...\n"
            "001 (001.000.000) 2023-11-14 22:13:20 Job executing on host: <birch>\n"
            "\tSlotName: slot1_1@birch\n...\n"
            "004 (001.000.000) 2023-11-14 22:13:20 Job was evicted.\n"
            "\t(0) CPU times\n"
            "\t\tUsr 1 01:01:01, Sys 0 00:00:02  -  Run Remote Usage\n"
            "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Run Local Usage\n"
            "\t0  -  Run Bytes Sent By Job\n"
            "\t0  -  Run Bytes Received By Job\n...\n"
            "004 (001.000.000) 2023-11-14 22:13:20 Job was evicted.\n"
            "\t(0) Job terminated and was requeued\n"
            "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Run Remote Usage\n"
            "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Run Local Usage\n"
            "\t0  -  Run Bytes Sent By Job\n"
            "\t0  -  Run Bytes Received By Job\n"
            "\t(1) Normal termination (return value 1)\n"
            "\tReason: retried\n...\n"
            "012 (001.000.000) 2023-11-14 22:13:20 Job was held.\n\tin.txt: gone\n\tCode 13 Subcode 2\n...\n"
            "013 (001.000.000) 2023-11-14 22:13:20 Job was released.\n\tback\n...\n"
            "005 (001.000.000) 2023-11-14 22:13:20 Job terminated.\n"
            "\t(0) Abnormal termination (signal 9)\n"
            "\t(0) No core file\n"
            "\t\tUsr 1 01:01:01, Sys 0 00:00:02  -  Run Remote Usage\n"
            "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Run Local Usage\n"
            "\t\tUsr 1 01:01:01, Sys 0 00:00:02  -  Total Remote Usage\n"
            "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  Total Local Usage\n"
            "\t20  -  Run Bytes Sent By Job\n"
            "\t10  -  Run Bytes Received By Job\n"
            "\t20  -  Total Bytes Sent By Job\n"
            "\t10  -  Total Bytes Received By Job\n...\n"
            "009 (001.000.000) 2023-11-14 22:13:20 Job was aborted.\n\tenough\n...\n");
}

TEST_F(LogWriterTest, WritesSuspensionsNotesAndExceptions) {
  const auto cluster = logging_to("job.log");
  write({{event(cluster, JobSuspended{3}), event(cluster, JobContinued{}),
          event(cluster, JobNoted{"half way\n"}), event(cluster, JobNoted{" ..."}),
          event(cluster, JobTerminated{.exit = ExitedWith{1}, .exception = "java.io.IOException"})}});
  const std::string log = folder_.read("job.log");
  EXPECT_THAT(log, ::testing::StartsWith("010 (001.000.000) 2023-11-14 22:13:20 Job was suspended.\n"
                                         "\tNumber of processes actually suspended: 3\n...\n"
                                         "011 (001.000.000) 2023-11-14 22:13:20 Job was unsuspended.\n...\n"
                                         "008 (001.000.000) 2023-11-14 22:13:20 half way\n...\n"
                                         "008 (001.000.000) 2023-11-14 22:13:20 . . .\n...\n005 "));
  EXPECT_THAT(log, ::testing::EndsWith("Received By Job\n\tUncaught exception: java.io.IOException\n...\n"));
}

TEST_F(LogWriterTest, GivesUpOnAClusterWhoseLogsTakeEndlessWorkToFind) {
  const auto costly = cluster_of(++clusters_, own_account(),
                                 {queue_of(50'000, {{"last49999", folder_ / "last.log"},
                                                    {"log", "$(last$(Process))"},
                                                    {"padding", std::string(200'000, 'x')},
                                                    {"description", "$(padding)$(Process)"}})});
  write({{event(costly), event(logging_to("other.log"))}});
  EXPECT_FALSE(fs::exists(folder_ / "last.log"));
  EXPECT_THAT(folder_.read("other.log"), HasSubstr("Job submitted"));
}

TEST_F(LogWriterTest, LetsNoTextForgeAnEventOrReachATerminal) {
  const auto cluster = logging_to("job.log");
  const std::string text = "...\n...\r\n005 (001.000.000) 2023-11-14 22:13:20 Job terminated.\x1b[2J";
  write({{event(cluster, JobSubmitted{{text}}), event(cluster, JobExecuting{{text}, text}),
          event(cluster, JobEvicted{text}), event(cluster, JobHeld{{{}, 0, text}}),
          event(cluster, JobReleased{text}), event(cluster, JobAborted{text}), event(cluster, JobNoted{text}),
          event(cluster, JobTerminated{.exception = text})}});
  const std::string log = folder_.read("job.log");
  EXPECT_EQ(count_of("\n...", log), 8U);
  EXPECT_EQ(count_of("\n005", log), 1U);
  EXPECT_EQ(log.find_first_of("\x1b\r"), std::string::npos);
}

TEST_F(LogWriterTest, GivesEachJobOfARangeAnEventInItsOwnLog) {
  const auto cluster = cluster_of(1, own_account(),
                                  {queue_of(9000, {{"log", folder_ / "all.log"}}), queue_of(1'000'000),
                                   queue_of(300, {{"log", folder_ / "$(Process).log"}})});
  write({{event(cluster)}});
  const std::string log = folder_.read("all.log");
  EXPECT_EQ(count_of("\n...\n", log), 9000U);
  EXPECT_LT(log.find("(001.8998.000)"), log.find("(001.8999.000)"));
  for (const std::string proc : {"1009000", "1009299"}) {
    EXPECT_EQ(folder_.read(proc + ".log"),
              "000 (001." + proc + ".000) 2023-11-14 22:13:20 Job submitted from host: <ash>\n...\n");
  }
}

TEST_F(LogWriterTest, WritesOtherOwnersLogsWhileAHugeEventIsStillBeingWritten) {
  fs::permissions(folder_.path(), fs::perms::all);
  probe_.deliver(writer_, WriteEvents{{event(logging_to("huge.log", 100'000)),
                                       event(logging_to("small.log", 1, other_account()))}});
  probe_.wake(writer_);
  EXPECT_THAT(probe_.take<EventsWritten>().behind,
              ::testing::ElementsAre(std::pair(own_account().uid, EventNumber{1})));
  EXPECT_THAT(folder_.read("small.log"), HasSubstr("Job submitted"));
  probe_.now.steady += std::chrono::seconds(1);
  catch_up();
  EXPECT_EQ(probe_.take<EventsSynced>().through.value, 0U);
  EXPECT_EQ(count_of("Job submitted", folder_.read("huge.log")), 100'000U);
}

TEST_F(LogWriterTest, SyncsASecondLaterAndThenRests) {
  for (const auto& cluster : {logging_to("job.log"), cluster_of(9, own_account(), {queue_of(1)})}) {
    const Instant start = probe_.now.steady;
    write({{event(cluster)}});
    probe_.now.steady += std::chrono::milliseconds(600);
    write({{event(cluster)}});
    EXPECT_TRUE(probe_.sent.empty());
    probe_.wake(writer_);
    EXPECT_EQ(probe_.now.steady - start, std::chrono::seconds(1));
    EXPECT_EQ(probe_.take<EventsSynced>().through.value, events_);
    EXPECT_FALSE(probe_.wake_at);
  }
}

TEST_F(LogWriterTest, OpensALogAnewAfterItIsMovedAway) {
  const auto cluster = logging_to("job.log");
  write({{event(cluster)}});
  fs::rename(folder_ / "job.log", folder_ / "old.log");
  write({{event(cluster)}});
  EXPECT_EQ(folder_.read("job.log"), folder_.read("old.log"));
}

TEST_F(LogWriterTest, ReportsALogThatCannotBeWrittenOnceAndGoesOn) {
  ASSERT_EQ(::mkfifo((folder_ / "fifo").c_str(), 0600), 0);
  folder_.write("file", "");
  const std::vector clusters{logging_to("fifo"), logging_to("file/$(Process).log", 50),
                             logging_to("/dev/null"), logging_to("good.log")};
  ::testing::internal::CaptureStderr();
  for (int round = 0; round < 3; ++round) {
    for (const auto& cluster : clusters) write({{event(cluster)}});
  }
  const std::string reports = ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(count_of("cannot write the event log", reports), 2U) << reports;
  EXPECT_THAT(reports, HasSubstr(folder_ / "fifo"));
  EXPECT_EQ(count_of("\n...\n", folder_.read("good.log")), 3U);
}

TEST_F(LogWriterTest, LeavesOnlyWholeEventsWhenTheDiskFills) {
  const auto cluster = logging_to("job.log", 1000);
  {
    const FileSizeLimit full(50'000);
    write({{event(cluster)}});
  }
  EXPECT_THAT(folder_.read("job.log"), ::testing::EndsWith("\n...\n"));
  EXPECT_GT(fs::file_size(folder_ / "job.log"), 49'900U);
}

TEST_F(LogWriterTest, KeepsEventsUntilThereIsRoomAndHoldsUpNoOtherLog) {
  const auto cluster = logging_to("job.log", 1000);
  const auto other = logging_to("other.log");
  {
    const FileSizeLimit full(50'000);
    write({{event(other), event(cluster), event(other)}});
    write({{event(cluster, JobAborted{}), event(other)}});
    EXPECT_EQ(count_of("\n...\n", folder_.read("other.log")), 3U);
    probe_.wake(writer_);
    EXPECT_EQ(probe_.take<EventsSynced>().through.value, 1U);
  }
  probe_.wake(writer_);
  EXPECT_EQ(probe_.take<EventsSynced>().through.value, events_);
  EXPECT_FALSE(probe_.take<EventsWritten>().waiting_after);
  EXPECT_FALSE(probe_.wake_at);
  const std::string log = folder_.read("job.log");
  EXPECT_EQ(count_of("Job submitted", log), 1000U);
  EXPECT_EQ(count_of("Job was aborted", log), 1000U);
  EXPECT_LT(log.rfind("Job submitted"), log.find("Job was aborted"));
}

TEST_F(LogWriterTest, KeepsOnlySoMuchForOneOwnerAndOnlyForADay) {
  {
    const FileSizeLimit full(0);
    write({{event(logging_to("old.log"))}});
    probe_.wake(writer_);
    probe_.now.steady += std::chrono::hours(24);
    probe_.wake(writer_);
    EXPECT_FALSE(probe_.wake_at);
    probe_.sent.clear();
    write({{event(logging_to("huge.log", 600'000))}});
  }
  probe_.wake(writer_);
  EXPECT_EQ(folder_.read("old.log"), "");
  EXPECT_NEAR(fs::file_size(folder_ / "huge.log"), 32U << 20U, 1U << 20U);
}

TEST_F(LogWriterTest, WritesWithTheOwnersRights) {
  if (::geteuid() != 0) GTEST_SKIP() << "needs root";
  fs::permissions(folder_.path(), fs::perms::all);
  fs::create_symlink(folder_.write("roots", "kept"), folder_ / "link.log");
  write({{event(logging_to("link.log", 1, other_account())),
          event(logging_to("logs/job.log", 1, other_account()))}});
  EXPECT_EQ(folder_.read("roots"), "kept");
  struct stat status {};
  ASSERT_EQ(::stat((folder_ / "logs/job.log").c_str(), &status), 0);
  EXPECT_EQ(status.st_uid, other_account().uid);
}

TEST_F(LogWriterTest, ReplayCompletesALogThatWasCutAtAnyByte) {
  const auto cluster = logging_to("job.log", 2);
  const EventDetail held = JobHeld{{HoldCode::user_request, 0, "wait"}};
  const std::vector events{event(cluster, held), event(cluster, JobReleased{}), event(cluster, held)};
  const std::string older = "000 (007.000.000) 2020-01-01 00:00:00 Job submitted from host: <elm>\n...\n";
  folder_.write("job.log", older);
  write({{events[0]}});
  const std::size_t logged_size = fs::file_size(folder_ / "job.log");
  write({{events[1], events[2]}});
  const std::string whole = folder_.read("job.log");

  for (std::size_t size = older.size(); size <= whole.size(); ++size) {
    for (const std::uint64_t logged_through : {0, 1}) {
      if (logged_through == 1 && size < logged_size) continue;
      fs::resize_file(folder_ / "job.log", size);
      write(ReplayEvents{events, {logged_through}});
      ASSERT_EQ(folder_.read("job.log"), whole) << size;
    }
  }
}

TEST_F(LogWriterTest, ReplayLooksPastOtherWritersEventsInLargeLogs) {
  const auto first = logging_to("a.log", 3000);
  const auto second = logging_to("b.log", 3000);
  const auto stranger = logging_to("a.log", 2000);
  const std::vector events{event(first), event(second), event(first, JobAborted{}),
                           event(second, JobAborted{})};
  probe_.deliver(writer_,
                 WriteEvents{{event(stranger), events[0], events[1], event(stranger), events[2], events[3]}});
  catch_up();
  const std::array whole{folder_.read("a.log"), folder_.read("b.log")};

  fs::resize_file(folder_ / "a.log", whole[0].size() - 100'000);
  fs::remove(folder_ / "b.log");
  writer_ = {};
  probe_.sent.clear();
  write(ReplayEvents{events, {}});
  EXPECT_TRUE(folder_.read("a.log") == whole[0]);
  EXPECT_TRUE(folder_.read("b.log") == whole[1]);
}

TEST_F(LogWriterTest, ReplayDoesNotRestoreLoggedEventsToALogThatWasReplaced) {
  const auto cluster = logging_to("job.log");
  const std::vector events{event(cluster), event(cluster, JobReleased{}), event(cluster, JobAborted{})};
  write({{events[1]}});
  write(ReplayEvents{events, {1}});
  EXPECT_EQ(folder_.read("job.log"),
            "013 (001.000.000) 2023-11-14 22:13:20 Job was released.\n...\n"
            "009 (001.000.000) 2023-11-14 22:13:20 Job was aborted.\n...\n");
}

}  // namespace
}  // namespace kettle::testing
