// Checkpoints, evictions and streamed output, with the worker in a process of its own.

#include <gmock/gmock.h>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

/// It checkpoints twice, spoils its state, and waits to be let go.
constexpr const char* stepping = R"sh(
step=$(cat state 2>/dev/null || echo 0)
echo "$step" >>"$WORK/seen"
echo "out $step"
echo "err $step" >&2
if [ "$step" -lt 2 ]; then
  mkdir -p deep/er
  echo "note $step" >>deep/er/notes
  echo "$step" >"made.$step"
  echo $((step + 1)) >state
  exit 85
fi
cp deep/er/notes result
echo 99 >state
echo spoilt >>deep/er/notes
echo >>"$WORK/waiting"
await go
echo done
)sh";

constexpr const char* checkpointing = "checkpoint_exit_code = 85\n";
constexpr const char* listed =
    "transfer_checkpoint_files = state, deep/er/notes\ntransfer_output_files = result\n";

class Checkpoints : public ::testing::Test {
 protected:
  void SetUp() override {
    work.write("submit.toml", "listen = '127.0.0.1:0'\n[submit]\nlease = '10s'\n");
    start_submit_node();
    worker.join(submit);
  }

  void start_submit_node() const { submit.up("--config submit.toml --cpus 0"); }

  void queue(const std::string& script, const std::string& commands) const {
    work.write("job.sh", "#!/bin/sh\nWORK='" + work.path().native() +
                             "'\nawait() { until [ -e \"$WORK/$1\" ]; do sleep 0.02; done; }\n" + script);
    work.write("job.sub",
               "executable = job.sh\nshould_transfer_files = YES\noutput = out\nerror = err\n"
               "log = job.log\n" +
                   commands + "queue\n");
    submit.must("kettle submit job.sub");
  }

  void await_run(int count) const { submit.await("wc -l <waiting", std::to_string(count) + "\n"); }
  void finish() const { submit.must("touch go && kettle wait job.log"); }
  void await_empty_spool() const { submit.await(R"(find "$KETTLE_HOME" -path '*/spool/*')", ""); }

  void expect_to_resume_after(const std::function<void()>& interruption,
                              const std::string& commands = listed) {
    queue(stepping, checkpointing + commands);
    await_run(1);
    EXPECT_NE(submit.must(R"(find "$KETTLE_HOME/spool" -type f)"), "");
    EXPECT_FALSE(fs::exists(work / "state"));
    interruption();
    await_run(2);
    finish();
    EXPECT_EQ(work.read("seen"), "0\n1\n2\n2\n");
    EXPECT_EQ(work.read("result"), "note 0\nnote 1\n");
    EXPECT_EQ(work.read("out"), "out 0\nout 1\nout 2\ndone\n");
    EXPECT_EQ(work.read("err"), "err 0\nerr 1\nerr 2\n");
    EXPECT_EQ(submit.must("kettle history -af ExitCode"), "0\n");
    await_empty_spool();
  }

  void vacate() const { submit.must("condor_vacate_job 1.0"); }

  void vacate_once_adopted() const {
    submit.await("grep -c '^023 ' job.log", "1\n");
    vacate();
  }

  TemporaryFolder work;
  Node submit{work};
  Node worker{work};
};

TEST_F(Checkpoints, TheExampleFindsItsAnswerThoughItIsVacated) {
  submit.must("cp -p '" KETTLE_SOURCE_DIR "'/examples/checkpoint/* .");
  submit.must("kettle submit collatz.sub limit=100000 stride=5000");
  submit.await("head -n 1 collatz.out", "up to 5000: 3711 takes 237 steps\n");
  // A fast machine may have finished already.
  submit.must("condor_vacate_job 1.0; kettle wait collatz.log");
  EXPECT_EQ(work.read("answer.txt"), "77031 350\n");
  EXPECT_EQ(submit.must("cut -d : -f 1 collatz.out"), submit.must("seq -f 'up to %g' 5000 5000 100000"));
  EXPECT_FALSE(fs::exists(work / "progress"));
}

TEST_F(Checkpoints, OneSurvivesAVacate) {
  expect_to_resume_after([&] { vacate(); });
  EXPECT_FALSE(fs::exists(work / "state"));
}

TEST_F(Checkpoints, OneSurvivesAHoldAndRelease) {
  expect_to_resume_after([&] {
    submit.must("kettle hold 1.0");
    submit.await("kettle status -af Cpus", "2\n");
    submit.must("kettle release 1.0");
  });
}

TEST_F(Checkpoints, OneSurvivesAKilledWorker) {
  const Node other(work);
  expect_to_resume_after([&] {
    worker.kill();
    other.join(submit);
  });
}

TEST_F(Checkpoints, OneSurvivesAKilledSubmitNode) {
  expect_to_resume_after([&] {
    submit.kill();
    start_submit_node();
    vacate_once_adopted();
  });
}

TEST_F(Checkpoints, OneSurvivesARestartedSubmitNode) {
  expect_to_resume_after([&] {
    submit.down();
    start_submit_node();
    vacate_once_adopted();
  });
}

TEST_F(Checkpoints, StreamedOutputGoesBackToTheCheckpointToo) {
  expect_to_resume_after(
      [&] {
        submit.await("cat out", "out 0\nout 1\nout 2\n");
        vacate();
      },
      std::string(listed) + "stream_output = true\nstream_error = true\n");
}

TEST_F(Checkpoints, AutomaticOutputsIncludeTheFilesThatWereRestored) {
  expect_to_resume_after([&] { vacate(); }, "transfer_checkpoint_files = state, deep, made.0\n");
  EXPECT_EQ(work.read("made.0"), "0\n");
  EXPECT_FALSE(fs::exists(work / "made.1"));
}

TEST_F(Checkpoints, WithNoListOneHasWhatTheJobHasMadeOverAllItsAttempts) {
  queue(R"sh(
step=$(cat state 2>/dev/null || echo 0)
if [ "$step" = 2 ]; then cat made.0 made.1; exit; fi
if [ "$step" = 1 ] && [ ! -e "$WORK/waiting" ]; then echo >"$WORK/waiting"; await never; fi
echo "made $step" >"made.$step"
echo $((step + 1)) >state
exit 85
)sh",
        checkpointing);
  await_run(1);
  vacate();
  finish();
  EXPECT_EQ(work.read("out"), "made 0\nmade 1\n");
  EXPECT_EQ(work.read("made.0"), "made 0\n");
}

TEST_F(Checkpoints, ARestoredFileWinsOverAnInputOfItsName) {
  work.write("inputs/state", "0\n");
  expect_to_resume_after([&] { vacate(); }, std::string(listed) + "transfer_input_files = inputs/state\n");
}

TEST_F(Checkpoints, ARestoredFileWinsOverAUrlOfItsName) {
  const std::string url = "file://" + work.write("inputs/state", "0\n").native();
  expect_to_resume_after([&] { vacate(); }, std::string(listed) + "transfer_input_files = " + url + "\n");
}

TEST_F(Checkpoints, AMissingFileHoldsTheJobAndLeavesTheLastCheckpoint) {
  queue(R"sh(
cat state >>"$WORK/seen"
if [ -e "$WORK/go" ]; then exit 0; fi
if [ -e state ]; then echo second >state; rm other; else echo first >state; touch other; fi
exit 85
)sh",
        std::string(checkpointing) + "transfer_checkpoint_files = state, other\n");
  submit.await("kettle q -af JobStatus HoldReasonSubCode", "5 2\n");
  EXPECT_THAT(submit.must("kettle q -af HoldReason"), HasSubstr("other: No such file"));
  submit.await("kettle status -af Cpus", "2\n");
  submit.must("touch go && kettle release 1.0");
  finish();
  EXPECT_EQ(work.read("seen"), "first\nfirst\n");
  await_empty_spool();
}

TEST_F(Checkpoints, ARemovedJobLeavesNothingInTheSpool) {
  queue(stepping, std::string(checkpointing) + listed);
  await_run(1);
  submit.must("kettle hold 1.0");
  submit.await("kettle status -af Cpus", "2\n");
  submit.must("kettle rm 1");
  await_empty_spool();
}

TEST_F(Checkpoints, AJobThatRunsInPlaceIsStartedAgainToo) {
  queue(stepping, std::string(checkpointing) + "should_transfer_files = NO\n");
  finish();
  EXPECT_EQ(work.read("seen"), "0\n1\n2\n");
  EXPECT_EQ(work.read("out"), "out 0\nout 1\nout 2\ndone\n");
  EXPECT_EQ(work.read("made.1"), "1\n");
}

TEST_F(Checkpoints, OnExitOrEvictKeepsWhatEachEvictedRunSaved) {
  queue(R"sh(
trap 'echo saved >>progress; exit 1' TERM
echo run
echo >>"$WORK/waiting"
await go
)sh",
        "when_to_transfer_output = ON_EXIT_OR_EVICT\n");
  for (const int run : {1, 2}) {
    await_run(run);
    vacate();
  }
  await_run(3);
  EXPECT_FALSE(fs::exists(work / "progress"));
  finish();
  EXPECT_EQ(work.read("progress"), "saved\nsaved\n");
  // As in HTCondor, only a job that checkpoints itself adds to its streams unasked.
  EXPECT_EQ(work.read("out"), "run\n");
  await_empty_spool();
}

TEST_F(Checkpoints, OnSuccessReturnsOnlyTheStreamsOfAJobThatFailed) {
  const std::string script = "echo \"$1\" >result\necho \"trouble $1\" >&2\nexit \"$1\"\n";
  const std::string commands = "when_to_transfer_output = ON_SUCCESS\ntransfer_output_files = result\n";
  queue(script, commands + "arguments = 3\n");
  finish();
  EXPECT_FALSE(fs::exists(work / "result"));
  EXPECT_EQ(work.read("err"), "trouble 3\n");
  queue(script, commands + "arguments = 0\n");
  finish();
  EXPECT_EQ(work.read("result"), "0\n");
}

TEST_F(Checkpoints, StreamsGrowWhileTheJobRunsAndAreWholeAtTheEnd) {
  work.write("out", "from an earlier job, and longer\n");
  queue("echo one; echo uno >&2; await more; printf two; await go; seq 300000; echo dos >&2\n",
        "stream_output = true\nstream_error = true\n");
  submit.await("cat out err", "one\nuno\n");
  work.write("more", "");
  submit.await("cat out", "one\ntwo");
  finish();
  EXPECT_TRUE(work.read("out") == "one\ntwo" + submit.must("seq 300000"));
  EXPECT_EQ(work.read("err"), "uno\ndos\n");
}

}  // namespace
}  // namespace kettle::testing
