#include "actors/slot/usage_tally.hpp"

#include <gmock/gmock.h>

namespace kettle::testing {
namespace {

using ::testing::ElementsAre;

/// The ages at which a job is reported, if it is sampled every second.
std::vector<int> reports(int seconds, std::uint64_t (*memory_mib)(int age)) {
  UsageTally tally;
  std::vector<int> ages;
  for (int age = 1; age <= seconds; ++age) {
    tally.take(
        ProcessSampled{{.wall_seconds = static_cast<double>(age), .peak_memory_kib = memory_mib(age) << 10}});
    if (tally.take_due_report()) ages.push_back(age);
  }
  return ages;
}

TEST(UsageTally, ReportsGrowRareUnlessMemoryGrows) {
  EXPECT_THAT(reports(900, [](int) -> std::uint64_t { return 50; }),
              ElementsAre(1, 3, 9, 27, 81, 243, 543, 843));
  EXPECT_THAT(reports(60, [](int age) -> std::uint64_t { return age < 40 ? 50 : 120; }),
              ElementsAre(1, 3, 9, 27, 40));
  EXPECT_LT(reports(3600, [](int age) { return static_cast<std::uint64_t>(age) * 10; }).size(), 80U);
}

TEST(UsageTally, ARunIsSummedAcrossCheckpointsAndKeepsItsLastSampleIfTheKeeperIsLost) {
  UsageTally tally;
  tally.take(ProcessSampled{{5, 4, 0, 100}, {.watched_seconds = 5}});
  tally.take(ProcessEnded{
      {}, {10, 8, 1, 700}, EndCause::by_itself, true, {.watched_seconds = 9, .peak_threads = 4}});
  tally.take(ProcessSampled{{2, 2, 0, 300}, {.watched_seconds = 2, .peak_threads = 6}});
  tally.take(ProcessEnded{{}, {3}, EndCause::keeper_lost});
  EXPECT_EQ(tally.usage().fields(), std::tuple(13.0, 10.0, 1.0, std::uint64_t{700}));
  EXPECT_EQ(tally.seen()->watched_seconds, 11);
  EXPECT_EQ(tally.seen()->peak_threads, 6U);
}

}  // namespace
}  // namespace kettle::testing
