// q, status and history on files of ads. The conformance cases cover what they share with HTCondor's.

#include <gmock/gmock.h>

#include "cli/query/table.hpp"
#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;
using Cases = std::vector<std::pair<std::string, std::string>>;

class Listing : public ::testing::Test {
 protected:
  Listing() { shell.must("cp '" KETTLE_SOURCE_DIR "'/tests/conformance/ads/*.ads ."); }

  [[nodiscard]] std::string kettle(const std::string& words) const {
    return shell.must("unset HOME KETTLE_HOME; TZ=UTC kettle " + words);
  }

  /// What follows the banner, which has the time in it.
  [[nodiscard]] std::string queue(const std::string& words) const {
    const std::string out = kettle("q -jobads jobs.ads " + words);
    EXPECT_TRUE(out.starts_with("\n\n-- Jobads: jobs.ads @ ")) << out;
    return out.substr(out.find('\n', 2) + 1);
  }

  TemporaryFolder work;
  Node shell{work};
};

TEST_F(Listing, TheQueueHasARowForEachBatch) {
  EXPECT_EQ(queue(""), R"(OWNER    BATCH_NAME    SUBMITTED   DONE   RUN    IDLE   HOLD  TOTAL JOB_IDS
ada      align       11/14 23:54      _      1      1      1      _ 101.0-2
bo       ID: 102     11/14 23:55      _      1      _      _      _ 102.0
bo       ID: 103     11/14 23:56      _      _      1      _      _ 103.0
cy       ID: 110     11/15 00:03      _      _      1      _      _ 110.0

Total for query: 6 jobs; 0 completed, 0 removed, 3 idle, 2 running, 1 held, 0 suspended

)");
  EXPECT_THAT(queue("cy"), Not(HasSubstr("HOLD")));
  EXPECT_EQ(queue("-totals bo"),
            "Total for query: 2 jobs; 0 completed, 0 removed, 1 idle, 1 running, 0 held, 0 suspended\n\n");
}

TEST_F(Listing, StatusShowsWhoHoldsGpusAndThatAFullMachineDrains) {
  const std::string common = "Machine = \"ash\"\nTotalGPUs = 2\nAllGPUs = {[DeviceName = \"A100\"]}\n";
  const std::string claimed =
      "DynamicSlot = true\nState = \"Claimed\"\nActivity = \"Retiring\"\nRemoteUser = \"ada\"\n";
  work.write("gpus.ads", common + "Name = \"slot1@ash\"\nPartitionableSlot = true\nCpus = 0\nGPUs = 0\n" +
                             "State = \"Drained\"\nActivity = \"Retiring\"\n\n" + common + claimed +
                             "Name = \"slot1_1@ash\"\nGPUs = 2\n\n" + common + claimed +
                             "Name = \"slot1_2@ash\"\nGPUs = 0\n");
  EXPECT_THAT(kettle("status -ads gpus.ads -gpus"),
              HasSubstr("\nslot1@ash          Drained   Retiring _               0 A100\n"
                        "slot1_1@ash        Claimed   Retiring ada             2 A100\n\n"));
  EXPECT_THAT(kettle("status -ads gpus.ads -compact"),
              ::testing::ContainsRegex("Total +3 +0 +2 +0 +0 +0 +1 "));
}

TEST_F(Listing, TheQueuesTotalsComeAsJsonToo) {
  for (const std::string form : {"-json", "-jsonl", "-long:json"}) {
    EXPECT_EQ(
        kettle("q -jobads jobs.ads bo -totals " + form),
        R"({"query": {"jobs": 2, "completed": 0, "removed": 0, "idle": 1, "running": 1, "held": 0, )"
        R"("suspended": 0, "unmaterialized": 0}, "all_users": {"jobs": 6, "completed": 0, "removed": 0, "idle": 3, )"
        R"("running": 2, "held": 1, "suspended": 0, "unmaterialized": 0}})"
        "\n");
  }
}

TEST_F(Listing, ANameThatIsTooLongIsRefusedAndNotReplaced) {
  const std::string name(256, 'n');
  for (const std::string& words :
       {"qedit 1 " + name + " 2", "q -jobads jobs.ads -long -attributes " + name}) {
    EXPECT_THAT(kettle(words + " 2>&1 || echo refused"), HasSubstr("is longer than 255 bytes\nrefused"));
  }
}

TEST_F(Listing, TheQueuesOtherViewsHaveHTCondorsColumns) {
  EXPECT_EQ(queue("-nobatch 101.0 103"), R"( ID      OWNER            SUBMITTED     RUN_TIME ST PRI SIZE CMD
 101.0   ada            11/14 23:54   0+00:02:05 R  0    0.0 align.sh -i a.fa
 103.0   bo             11/14 23:56   0+00:00:00 I  -5   0.0 train.py

Total for query: 2 jobs; 0 completed, 0 removed, 1 idle, 1 running, 0 held, 0 suspended

)");
  EXPECT_EQ(queue("-run bo"), R"( ID      OWNER            SUBMITTED     RUN_TIME HOST(S)
 102.0   bo             11/14 23:55   1+02:03:04 slot1_2@ash.example.org
)");
  EXPECT_EQ(queue("-idle bo"), R"( ID      OWNER          UNIVERSE  CPUS MEMORY STARTS LAST_HOST
 103.0   bo             Vanilla      1    512      0 undefined
)");
  EXPECT_THAT(queue("-hold"), HasSubstr(R"( ID      OWNER          HELD_SINCE  CODE/SUB HOLD_REASON
 101.2   ada            ?             13     cannot read "c.fa"
)"));
}

TEST_F(Listing, AJobsRowShowsItsTransfersAndWhatItRuns) {
  const Cases cases{
      {"TransferringInput = true", " <  0    0.0 y A\n"},
      {"TransferringInput = true\nTransferQueued = true", " <q 0    0.0 y A\n"},
      {"TransferringOutput = true", "  > 0    0.0 y A\n"},
      {"TransferringOutput = true\nTransferQueued = true", " q> 0    0.0 y A\n"},
      {"TransferringInput = true\nJobStatus = 5", " H  0    0.0 y A\n"},
      {"JobStatus = 7", " S  0    0.0 y A\n"},
      {"JobUniverse = 10", " R  0    0.0 java A\n"},
      {"DockerImage = \"debian\"", " R  0    0.0 y A\n"},
      {"DockerImage = \"library/debian:12\"\nCmd = \"\"", " R  0    0.0 debian:12 A\n"},
      {"ContainerImage = \"tools.sif\"\nCmd = \"\"", " R  0    0.0 tools.sif A\n"},
  };
  for (const auto& [attributes, row_end] : cases) {
    work.write("jobs.ads",
               "ClusterId = 1\nProcId = 0\nJobStatus = 2\nCmd = \"/x/y\"\nArgs = \"A\"\n" + attributes);
    EXPECT_THAT(queue("-nobatch"), HasSubstr(row_end)) << attributes;
  }
}

TEST_F(Listing, StatusEndsWithASummaryByPlatform) {
  EXPECT_EQ(kettle("status -ads slots.ads birch slot1@elm.example.org"),
            R"(Name                      OpSys      Arch    State     Activity LoadAv  Mem   ActvtyTime

slot1@birch.example.org   LINUX      X86_64  Unclaimed Idle      0.000  1000           -
slot1_1@birch.example.org LINUX      X86_64  Claimed   Idle      0.250 31000           -
slot1@elm.example.org     macOS      aarch64 Unclaimed Idle      0.020 24500           -

               Total Owner Claimed Unclaimed Matched Preempting  Drain Backfill BkIdle

  X86_64/LINUX     2     0       1         1       0          0      0        0      0
 aarch64/macOS     1     0       0         1       0          0      0        0      0

         Total     3     0       1         2       0          0      0        0      0
)");
  EXPECT_THAT(kettle("status -ads slots.ads -claimed"),
              EndsWith("Total        3            0            0        1.907\n"));
  EXPECT_EQ(kettle("status -ads slots.ads -constraint false"), "");
}

TEST_F(Listing, TheCompactViewAddsUpAMachinesSlots) {
  EXPECT_THAT(
      kettle("status -ads slots.ads -compact ash"),
      HasSubstr(
          R"(Machine         Platform     Slots Cpus Gpus  TotalGb FreCpu  FreeGb  CpuLoad ST Jobs/Min MaxSlotGb

ash.example.org X86_64/LINUX     2   16    _    64.00     10   46.00     0.34 **        _     16.00
)"));
}

TEST_F(Listing, ChosenFieldsOfTheCompactViewComeOnceForEachMachine) {
  EXPECT_EQ(kettle("status -ads slots.ads -compact cedar ash -af Name"),
            "slot1@ash.example.org\nslot1@cedar.example.org\n");
  EXPECT_EQ(kettle("status -ads slots.ads -startd -af Name"), kettle("status -ads slots.ads -af Name"));
}

TEST_F(Listing, ARemovedJobHasNoCompletionDateAndCommandsHaveNoFolder) {
  work.write("ads", "ClusterId = 1\nProcId = 0\nJobStatus = 3\nCmd = \"/bin/sleep\"\nArgs = \"9\"\n***\n");
  EXPECT_THAT(kettle("history -file ads"), EndsWith(" X              sleep 9\n"));
}

TEST_F(Listing, SlotsSortByValueAndThenByNameWithNumbersInOrder) {
  work.write("ads",
             "Name = \"s10\"\nA = -1\n\nName = \"s9\"\n\nName = \"s2\"\nA = -1\n\nName = \"s1\"\nA = -0.5\n");
  EXPECT_EQ(kettle("status -ads ads -af Name"), "s1\ns2\ns9\ns10\n");
  EXPECT_EQ(kettle("status -ads ads -sort A -af Name"), "s2\ns10\ns1\ns9\n");
  EXPECT_EQ(kettle("status -ads ads -sort no -af Name"), "s10\ns9\ns2\ns1\n");
}

TEST_F(Listing, HistoryStopsAtAJobThatIsNotItselfSelected) {
  EXPECT_EQ(kettle("history -file history.ads -since 91 ada"),
            R"( ID          OWNER            SUBMITTED   RUN_TIME   ST   COMPLETED CMD
90.2         ada            11/14 23:43   0+00:50:50 C  11/15 00:51 sim.sh
)");
}

TEST_F(Listing, ARemovedJobDoesNotHideThoseThatCompletedBeforeIt) {
  const std::string history = "history -file history.ads -completedsince 1700007050 -af:j Owner";
  EXPECT_EQ(kettle(history), "93.0 bo\n90.2 ada\n91.0 cy\n90.1 ada\n");
  EXPECT_EQ(kettle(history + " -forwards ada"), "90.1 ada\n90.2 ada\n");
}

TEST_F(Listing, EachFormThatIsPrintedIsReadBackWithoutBeingNamed) {
  const std::string whole = kettle("q -jobads jobs.ads -long");
  for (const std::string form : {"long", "new", "json", "jsonl"}) {
    EXPECT_EQ(kettle("q -jobads jobs.ads -long:" + form + " | kettle q -jobads - -long"), whole) << form;
  }
  EXPECT_EQ(lines_of(kettle("q -jobads jobs.ads -jsonl")).size(), 6);
}

TEST_F(Listing, AFormatShowsEachKindOfValue) {
  work.write("ads", "I = 42\nR = 2.5\nS = \"día\"\nX = I + 1\n");
  const Cases cases{
      {"'<%+06d>' I", "<+00042>"},
      {"'<%#lx>' I", "<0x2a>"},
      {"'<%-6.2f>' R", "<2.50  >"},
      {"'<%d>' R", "<2>"},
      {"'<%3d>' S", "   "},
      {"'<%5s>' S", "<  día>"},
      {"'<%s>' X", "<I + 1>"},
      {"'<%v>' X", "<43>"},
      {"'<%V>' S", "<\"día\">"},
      {"'<%v>' U", "<undefined>"},
      {"'<%s>' U", ""},
      {"'<%c>' I", "<*>"},
      {"'%T' I", "  0+00:00:42"},
      {"'%d%%\\t\\x41\\101' I", "42%\tAA"},
      {"'%n %p %*d %1$s' I", "%n %p %*d %1$s"},
  };
  for (const auto& [words, expected] : cases)
    EXPECT_EQ(kettle("status -ads ads -format " + words), expected) << words;
}

TEST_F(Listing, AMistakeIsNamedAndNothingIsListed) {
  work.write("broken.ads", "A = 1\nB = (\n");
  const Cases cases{
      {"q -jobads jobs.ads -format '%s %s' Owner", "two conversions"},
      {"q -jobads jobs.ads -format %99999999999999999999d ProcId", "at most 4096"},
      {"q -jobads jobs.ads -af:z Owner", "unknown modifier"},
      {"q -jobads jobs.ads -constraint 'Owner =='", "in the expression `Owner ==`"},
      {"q -jobads jobs.ads -hold -run", "only one of"},
      {"q -jobads jobs.ads -limit many", "needs a whole number"},
      {"q -jobads jobs.ads -watch", "needs a terminal"},
      {"q -jobads:xml jobs.ads", "\"xml\" is not supported"},
      {"prio -p high 1", " -p needs a whole number"},
      {"q -global", "-global is not supported"},
      {"status -ads missing.ads", "missing.ads: No such file"},
      {"status -ads broken.ads", "broken.ads: line 2"},
      {"history -file history.ads -forwards -since 91", "cannot be used with"},
  };
  for (const auto& [words, message] : cases) {
    const Outcome outcome = shell.run("kettle " + words);
    EXPECT_EQ(outcome.status, 1) << words;
    EXPECT_EQ(outcome.out, "") << words;
    EXPECT_THAT(outcome.err, HasSubstr(message)) << words;
  }
}

TEST_F(Listing, AJobsTextReachesAPipeExactlyButSendsATerminalNoControl) {
  work.write("ads",
             R"([ClusterId = 1; ProcId = 0; JobStatus = 5; Owner = "a\033[2J\302\233\nb"; Code = 27])");
  EXPECT_EQ(kettle("q -jobads ads -af Owner"), "a\x1b[2J\xc2\x9b\nb\n");
  EXPECT_THAT(kettle("q -jobads ads"), HasSubstr(R"(a\x1b[2J\xc2\x9b\nb)"));
  for (const char* words : {"-hold", "-af Owner", "-af:V Owner", "-af:h Owner", "-af:r Owner", "-long",
                            "-json", "-long:new", "-format %s Owner", "-format %c Code"}) {
    const std::string shown =
        shell.must(std::string("script -qec 'kettle q -jobads ads ") + words + "' /dev/null");
    EXPECT_NE(shown, "") << words;
    EXPECT_EQ(shown.find_first_of("\x1b\x9b"), std::string::npos) << words;
  }
}

TEST(Table, RowsStreamOnceTheWidthsAreSettled) {
  cli::Table table({{"A"}, {"B"}});
  std::string out;
  for (std::size_t row = 1; row < cli::Table::rows_held; ++row) table.add({"xx", "y"}, out);
  EXPECT_EQ(out, "");
  table.add({"xx", "y"}, out);
  table.add({"longer", "z"}, out);
  EXPECT_TRUE(out.starts_with("A  B\nxx y\n"));
  EXPECT_TRUE(out.ends_with("xx y\nlonger z\n"));
}

}  // namespace
}  // namespace kettle::testing
