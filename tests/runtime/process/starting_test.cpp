#include <sys/resource.h>

#include <cstring>

#include "runtime/files/io.hpp"
#include "runtime/process/keeper/wire.hpp"
#include "tests/runtime/process/launcher_fixture.hpp"

namespace kettle::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Pair;

class Starting : public LauncherFixture {
 protected:
  ProcessSpec program(std::vector<std::string> arguments) {
    ProcessSpec spec = script("");
    spec.program = arguments.front();
    spec.arguments = std::move(arguments);
    return spec;
  }

  ProcessSpec with(std::string ProcessSpec::*field, std::string value) {
    ProcessSpec spec = script("true");
    spec.*field = std::move(value);
    return spec;
  }
};

TEST_F(Starting, AJobGetsItsArgumentsEnvironmentFolderAndStreams) {
  ProcessSpec spec = script(R"(printf '[%s]' "$0" "$@" "$WORD"; pwd; cat; echo oops >&2; exit 3)");
  spec.arguments.insert(spec.arguments.end(), {"zero", "", "two words"});
  spec.environment.emplace_back("WORD=é=1");
  spec.input = folder.write("in", "input\n");
  folder.write("out", std::string(500, 'x'));
  const ProcessEnded ended = run(spec);
  EXPECT_EQ(exit_code(ended), 3);
  EXPECT_EQ(ended.cause, EndCause::by_itself);
  EXPECT_EQ(folder.read("out"), "[zero][][two words][é=1]" + folder.path().native() + "\ninput\n");
  EXPECT_EQ(folder.read("err"), "oops\n");
}

TEST_F(Starting, AJobThatASignalKillsEndsByItself) {
  const ProcessEnded ended = run(script("kill -USR1 $$"));
  EXPECT_EQ(signal_of(ended), SIGUSR1);
  EXPECT_EQ(ended.cause, EndCause::by_itself);
}

TEST_F(Starting, OutputAndErrorMayBeOneFileUnderTwoNames) {
  ProcessSpec spec = script("echo one; echo two >&2; echo three");
  spec.error = folder / "out";
  EXPECT_EQ(output_of(spec), "one\ntwo\nthree\n");
}

TEST_F(Starting, AJobInheritsNothingFromTheNode) {
  const Descriptor leaked(::open("/dev/null", O_RDONLY));
  const auto old_action = std::signal(SIGHUP, SIG_IGN);
  const mode_t old_mask = ::umask(077);
  rlimit files{};
  ::getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
  const std::string status = output_of(program({"/bin/cat", "/proc/self/status"}));
  ::umask(old_mask);
  std::signal(SIGHUP, old_action);

  EXPECT_THAT(status, HasSubstr("SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n"));
  EXPECT_THAT(status, HasSubstr("Umask:\t0022\n"));
  // The last is the listing's own.
  EXPECT_EQ(output_of(program({"/bin/ls", "/proc/self/fd"})), "0\n1\n2\n3\n");
  EXPECT_EQ(std::stoul(output_of(script("ulimit -Sn"))), std::min<rlim_t>(1024, files.rlim_max));
  ProcessSpec bare = program({"/usr/bin/env"});
  bare.environment = {"ONLY=this"};
  EXPECT_EQ(output_of(bare), "ONLY=this\n");
}

TEST_F(Starting, TheJobAndItsKeeperEachLeadASession) {
  const pid_t job = start_watched("echo ready; sleep 60");
  EXPECT_EQ(::getsid(job), job);
  EXPECT_EQ(::getsid(parent_of(job)), parent_of(job));
}

TEST_F(Starting, AFailureNamesItsStepAndLeavesTheKeeperFitForUse) {
  const pid_t keeper = idle_keeper();
  fs::permissions(folder.write("no-first-line", "echo hello\n"), fs::perms::owner_all);
  EXPECT_THAT(failure_of(with(&ProcessSpec::folder, "/no/such")), Pair(LaunchStep::folder, ENOENT));
  EXPECT_THAT(failure_of(with(&ProcessSpec::input, "missing")), Pair(LaunchStep::input, ENOENT));
  EXPECT_THAT(failure_of(with(&ProcessSpec::output, ".")), Pair(LaunchStep::output, EISDIR));
  EXPECT_THAT(failure_of(with(&ProcessSpec::error, "no/such")), Pair(LaunchStep::error, ENOENT));
  EXPECT_THAT(failure_of(with(&ProcessSpec::program, "sh")), Pair(LaunchStep::execute, ENOENT));
  EXPECT_THAT(failure_of(with(&ProcessSpec::program, "out")), Pair(LaunchStep::execute, EACCES));
  EXPECT_THAT(failure_of(with(&ProcessSpec::program, "no-first-line")), Pair(LaunchStep::execute, ENOEXEC));
  EXPECT_THAT(failure_of(with(&ProcessSpec::output, std::string("a\0b", 3))),
              Pair(LaunchStep::output, EINVAL));
  EXPECT_THAT(failure_of(script(std::string(3 << 20, ' '))), Pair(LaunchStep::execute, E2BIG));
  EXPECT_THAT(failure_of(script(std::string(9 << 20, ' '))), Pair(LaunchStep::execute, E2BIG));
  EXPECT_THAT(failure_of(script("true"), -1s), Pair(LaunchStep::keeper, ETIMEDOUT));
  EXPECT_EQ(idle_keeper(), keeper);
}

TEST_F(Starting, AFifoWithNoOtherEndDoesNotBlock) {
  ::mkfifo((folder / "fifo").c_str(), 0600);
  EXPECT_THAT(failure_of(with(&ProcessSpec::output, "fifo")), Pair(LaunchStep::output, ENXIO));
  ProcessSpec spec = script("cat; sed -n 's/^flags:.//p' /proc/self/fdinfo/0");
  spec.input = "fifo";
  EXPECT_EQ(std::stoi(output_of(spec), nullptr, 8) & O_NONBLOCK, 0);
}

TEST_F(Starting, AMissingKeeperProgramIsReported) {
  launcher = Launcher({folder / "missing", lock, &mailbox});
  EXPECT_THAT(failure_of(script("true")), Pair(LaunchStep::keeper, ENOENT));
}

TEST_F(Starting, AKeeperThatExitsAtOnceIsReported) {
  launcher = Launcher({"/bin/false", lock, &mailbox});
  EXPECT_THAT(failure_of(script("true")), Pair(LaunchStep::keeper, EPIPE));
}

TEST_F(Starting, ASlotRunsOneJobAtATime) {
  start_watched("echo ready; sleep 60");
  EXPECT_THAT(failure_of(script("true")), Pair(LaunchStep::keeper, EBUSY));
  EXPECT_FALSE(witness.all_have_gone());
}

TEST_F(Starting, ManySlotsEachHearOfTheirOwnJobs) {
  for (int round = 0; round < 10; ++round) {
    for (std::uint64_t number = 1; number <= 20; ++number) {
      slot().instance = {number};
      send(Launch{script("exit " + std::to_string(number + round)), Instant::max()});
    }
    for (std::uint64_t number = 1; number <= 20; ++number) {
      slot().instance = {number};
      receive<ProcessStarted>();
      ASSERT_EQ(exit_code(receive<ProcessEnded>()), number + round);
    }
  }
}

TEST_F(Starting, TheKeeperLoadsNoLibraryButLibc) {
  const std::string maps = read_file("/proc/" + std::to_string(idle_keeper()) + "/maps", 1 << 20).value();
  for (const char* library : {"libstdc++", "libgcc", "libfmt", "libspdlog"}) {
    EXPECT_THAT(maps, ::testing::Not(HasSubstr(library)));
  }
}

TEST_F(Starting, AnOrdinaryUserCannotRunAJobAsSomeoneElse) {
  if (::geteuid() == 0) GTEST_SKIP() << "needs an ordinary user";
  ProcessSpec spec = script("true");
  ++spec.account.uid;
  EXPECT_THAT(failure_of(spec), Pair(LaunchStep::account, EPERM));
}

class StartingAsRoot : public Starting {
 protected:
  void SetUp() override {
    if (::geteuid() != 0) GTEST_SKIP() << "needs root";
    fs::permissions(folder.path(), fs::perms::all);
  }

  static ProcessSpec as_guest(ProcessSpec spec) {
    spec.account = {"guest", 60001, 60002, {60003, 60004}};
    return spec;
  }
};

TEST_F(StartingAsRoot, AJobHasItsAccountAndCannotSignalTheKeeper) {
  EXPECT_EQ(output_of(as_guest(script("id -u; id -ru; id -G; stat -c %u:%g out; kill -0 $PPID || echo no"))),
            "60001\n60001\n60002 60003 60004\n60001:60002\nno\n");
  EXPECT_EQ(output_of(script("id -u")), "0\n");
}

TEST_F(StartingAsRoot, PathsAreOpenedWithTheAccountsRights) {
  const fs::path secret = folder.write("private/secret", "text");
  fs::permissions(secret.parent_path(), fs::perms::owner_all);
  EXPECT_THAT(failure_of(as_guest(with(&ProcessSpec::folder, secret.parent_path()))),
              Pair(LaunchStep::folder, EACCES));
  EXPECT_THAT(failure_of(as_guest(with(&ProcessSpec::input, secret))), Pair(LaunchStep::input, EACCES));
  EXPECT_THAT(failure_of(as_guest(with(&ProcessSpec::output, secret))), Pair(LaunchStep::output, EACCES));
  EXPECT_EQ(folder.read(secret), "text");
}

TEST_F(StartingAsRoot, TheUidThatMeansNoChangeDoesNotRunAsRoot) {
  ProcessSpec spec = as_guest(script("true"));
  spec.account.uid = static_cast<uid_t>(-1);
  EXPECT_THAT(failure_of(spec), Pair(LaunchStep::account, EINVAL));
}

TEST_F(Starting, StreamsAreAddedToOnlyWhenThatIsAskedFor) {
  ProcessSpec spec = script("echo out; echo err >&2");
  run(spec);
  spec.appends = true;
  EXPECT_EQ(output_of(spec), "out\nout\n");
  EXPECT_EQ(folder.read("err"), "err\nerr\n");
  spec.appends = false;
  EXPECT_EQ(output_of(spec), "out\n");
}

TEST_F(Starting, AnEngineClientKeepsRootsRightsButGetsOnlyWhatTheAccountMayOpen) {
  if (::geteuid() != 0) GTEST_SKIP() << "needs root";
  ::chmod(folder.path().c_str(), 0777);
  ProcessSpec spec = script("id -u; stat -L -c %u /proc/$$/fd/1");
  spec.account = {"", 61234, 61234};
  spec.engine = {.cleanup = {"sh", "-c", ":"}};
  EXPECT_EQ(output_of(spec), "0\n61234\n");

  spec.input = folder.write("private/program", "#!/bin/sh\n");
  ::chmod((folder / "private").c_str(), 0700);
  EXPECT_EQ(failure_of(spec), std::pair(LaunchStep::input, EACCES));
}

TEST(Wire, AFrameHasNothingOfTheMemoryAroundItsFields) {
  const auto frame_over = [](int filler) {
    keeper::Report report = ProcessEnded{};
    auto& ended = std::get<ProcessEnded>(report);
    std::memset(static_cast<void*>(&ended), filler, sizeof ended);
    ended.exit.emplace<KilledBy>().signal = 9;
    ended.usage = {1, 2, 3, 4};
    ended.cause = EndCause::stopped;
    ended.was_sampled = true;
    ended.seen = {};
    return keeper::frame_of(report);
  };
  EXPECT_EQ(frame_over(0), frame_over(1));
  const auto read = std::get<ProcessEnded>(keeper::peek_report(frame_over(1)).value());
  EXPECT_EQ(std::get<KilledBy>(read.exit).signal, 9);
  EXPECT_EQ(read.usage.peak_memory_kib, 4U);
}

}  // namespace
}  // namespace kettle::testing
