// What `kettle capacity` and `kettle userprio` make of ads and records, with no node.

#include <gmock/gmock.h>

#include "cli/capacity/report.hpp"
#include "cli/query/table.hpp"
#include "cli/query/usage_table.hpp"
#include "messages/classad/long_form.hpp"
#include "tests/pool/fixture.hpp"

namespace kettle::cli::capacity {
namespace {

using classad::Ad;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

Ad ad_of(const std::string& lines) { return classad::parse_long_form(lines).value().at(0); }

Ad machine(const Resources& left, const Resources& size, const std::string& more = "") {
  Ad slot = ad_of("Machine = \"ash\"\nState = \"Unclaimed\"\nRequirements = true\n" + more);
  set_resources(slot, left);
  set_slot_size(slot, size);
  return slot;
}

Count count_of(const std::string& job, const Ad& slot) {
  return survey({slot}, {ad_of("Requirements = true\n" + job)}, {}).jobs.at(0).count;
}

const Resources whole{16, 32768, 1 << 20};

TEST(Capacity, OnlyOpenMachinesAreFreeAndCoresWithoutMemoryAreStranded) {
  const Survey pool =
      survey({machine({10, 2500, 0}, whole), machine(whole, whole, "State = \"Owner\""),
              machine(whole, whole, "State = \"Drained\""), machine({8, 1024, 0}, {8, 1024, 0})},
             {}, {});
  EXPECT_EQ(pool.free, (Resources{18, 3524, 0}));
  EXPECT_EQ(pool.total.cpus, 56);
  EXPECT_EQ(pool.stranded_cpus, 8);
  EXPECT_EQ(pool.by_cpus, (Histogram{{8, {2, 1}}, {16, {0, 3}}}));
  EXPECT_EQ(pool.by_memory_per_cpu, (Histogram{{128, {18, 8}}, {2048, {0, 48}}}));
}

TEST(Capacity, JobsAreCountedAsAMachineWouldCarveThem) {
  const Ad slot = machine({6, 4000, 1 << 20}, whole);
  const std::pair<std::string, Count> cases[] = {
      {"RequestCpus = 1", {6, 16}},
      {"RequestCpus = 7", {0, 2}},
      {"RequestCpus = 17", {0, 0}},
      // Rounding to 1024 leaves 928 for a fourth.
      {"RequestMemory = 1000", {3, 16}},
      {"RequestMemory = 900", {4, 16}},
      {"RequestDisk = 400000", {2, 2}},
      {"RequestCpus = TARGET.Cpus", {1, 1}},
      {"RequestCpus = (TARGET.Cpus + 1) / 2", {3, 5}},
      {"Requirements = TARGET.Cpus > 4", {2, 12}},
      {"RequestMemory = undefined", {0, 0}},
  };
  for (const auto& [job, count] : cases) EXPECT_EQ(count_of(job, slot), count) << job;
}

TEST(Capacity, AMachinesPolicyCountsWhileItIsOpen) {
  EXPECT_EQ(count_of("RequestCpus = 8", machine(whole, whole, "Requirements = TARGET.RequestCpus < 8")),
            (Count{0, 0}));
  EXPECT_EQ(count_of("RequestCpus = 8", machine(whole, whole, "State = \"Owner\"\nRequirements = false")),
            (Count{0, 2}));
}

TEST(Capacity, OnlyTheGpusThatAJobAcceptsCount) {
  Resources size = whole;
  size.others["GPUs"] = 3;
  Resources left = size;
  left.others["GPUs"] = 2;
  const Ad slot =
      machine(left, size,
              "GPUs = 0\nCustomResources = \"GPUs\"\nAllGPUs = {[Big = true], [Big = true], [Big = false]}\n"
              "AvailableGPUs = {[Big = true], [Big = false]}");
  EXPECT_EQ(count_of("RequestGPUs = 1", slot), (Count{2, 3}));
  EXPECT_EQ(count_of("RequestGPUs = 1\nRequireGPUs = Big", slot), (Count{1, 2}));
  EXPECT_THAT(to_text(survey({slot}, {}, {}), false), ContainsRegex("\nGPUs +2 +3\n"));
}

TEST(Capacity, TheWorkDoesNotGrowWithTheJobsThatFit) {
  const Resources huge{1'000'000, std::int64_t{1} << 40, std::int64_t{1} << 40};
  classad::Trace trace;
  const Survey pool =
      survey({machine(huge, huge)}, {ad_of("Requirements = TARGET.Cpus > 0")}, {.trace = &trace});
  EXPECT_EQ(pool.jobs.at(0).count.now, huge.cpus);
  EXPECT_LT(trace.steps, 1000U);
}

TEST(Capacity, HistogramsFitEightyColumnsWithOrWithoutUnicode) {
  const Resources huge{1'000'000, 64, 0};
  std::vector<Ad> slots(1000, machine(huge, huge));
  slots.push_back(machine({1, 1 << 30, 0}, {1, 1 << 30, 0}));
  const Survey pool = survey(slots, {}, {});
  for (const std::string& line : testing::lines_of(to_text(pool, true)))
    EXPECT_LE(width_of(line), 80U) << line;
  EXPECT_THAT(to_text(pool, true), HasSubstr(" 1 \u2588 "));
  EXPECT_THAT(to_text(pool, false), ::testing::AllOf(HasSubstr(" 1 # "), Not(HasSubstr("\u2588"))));
}

TEST(Capacity, ANameStaysTextInASpreadsheet) {
  Ad slot = machine(whole, whole);
  slot.set("Machine"_attr, "=1+\"2\",\n");
  EXPECT_THAT(to_csv(survey({slot}, {}, {})), HasSubstr("\n\"'=1+\"\"2\"\",\\n\",open,16,16,"));
}

TEST(UsageTable, UsersStandUnderTheirGroupsByPriority) {
  constexpr UnixSeconds now = 1'000'000;
  std::vector<Ad> records;
  for (const SubmitterUsage& usage : std::vector<SubmitterUsage>{{.name = "bob\x1b",
                                     .real_priority = 0.5,
                                     .factor = 1000,
                                     .accumulated_cost_seconds = 1800,
                                     .last_used = now - 4000},
                                                                 {.name = "physics",
                                                                 .is_group = true,
                                                                 .real_priority = 1,
                                                                 .factor = 1000,
                                                                 .cost_in_use = 2,
                                                                 .quota = 10},
                                                                 {.name = "physics.ada",
                                                                 .group = "physics",
                                                                 .real_priority = 1.5,
                                                                 .factor = 1000,
                                                                 .slots_in_use = 1,
                                                                 .cost_in_use = 2,
                                                                 .accumulated_cost_seconds = 7200,
                                                                 .ceiling = 40}}) {
    records.push_back(usage_ad(usage, {"ash"}, now));
  }
  EXPECT_THAT(usage_table(records, {.most = true}, now),
              ContainsRegex("\nphysics +10.00 +no +1000.00 +2 +0.00 +0\n"
                            "  physics.ada@ash +1500.00 +1000.00 +2 +2.00 +<now> +0 +40.00\n"
                            "bob.x1b@ash +500.00 +1000.00 +0 +0.50 +0.01:06 +0\n[- ]+\n"
                            "Number of users: 2 +2 +2.50 +0\n"));
  EXPECT_THAT(usage_table(records, {.priority = true}, now),
              ContainsRegex("-\nbob[^\n]+\nphysics.ada@ash +1500.00 +1.50 "));
  EXPECT_THAT(usage_table(records, {.quotas = true}, now), Not(HasSubstr("@ash")));
}

}  // namespace
}  // namespace kettle::cli::capacity
