// Jobs in containers: on a real Apptainer, and on scripts that stand in for Podman and Docker.

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/platform/unix_socket.hpp"
#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Copies Apptainer, if it is in the cache, to where a slot's uid can reach it.
constexpr const char* find_apptainer = R"sh(
  cache=${XDG_CACHE_HOME:-$HOME/.cache}/kettle/apptainer
  if [ "$(id -u)" = 0 ]; then unshare --mount true && as='setpriv --reuid 65534 --regid 65534 --clear-groups' || exit; fi
  $as unshare --user --map-root-user --mount true || exit
  command -v apptainer && exit
  [ -x "$cache/bin/apptainer" ] || exit
  [ "$(id -u)" = 0 ] || exec echo "$cache/bin/apptainer"
  { cp -al "$cache" apptainer || cp -a "$cache/." apptainer; } && echo "$PWD/apptainer/bin/apptainer")sh";

constexpr const char* build_image = R"sh(set -e
  mkdir -p image/dev image/proc image/sys image/tmp image/var/tmp image/etc image/.singularity.d
  touch image/etc/passwd image/etc/group
  echo inside >image/marker
  printf '#!/bin/sh\necho "entry $1"\n' >image/.singularity.d/runscript
  chmod +x image/.singularity.d/runscript
  for program in /bin/sh /bin/cat /bin/sleep /usr/bin/id; do
    cp -L --parents $program $(ldd $program | grep -o '/[^ ]*') image
  done)sh";

/// The worker shares no accounts with the submit host, so root gives its jobs a slot's uid.
class Apptainer : public ::testing::Test {
 protected:
  void SetUp() override {
    ::chmod(work.path().c_str(), 0777);
    const Outcome found = node.run(find_apptainer);
    if (found.status != 0)
      GTEST_SKIP() << "there is no Apptainer, or no user namespace for it: " << found.err;
    program = lines_of(found.out).at(0);
    node.must(build_image);
    work.write("worker.toml",
               "file_system_domain = 'apart'\n[execute]\ncontainer_runtime = '" + program + "'\n");
    node.up("--cpus 0 --listen 127.0.0.1:0");
    worker.join(node, "--config worker.toml --cpus 2 --memory 2048");
  }

  void describe(const std::string& commands) const {
    work.write("job.sub", "container_image = image\noutput = out\nerror = err\n" + commands + "\nqueue\n");
  }
  std::string output_of(const std::string& commands) const {
    describe(commands);
    const Outcome outcome = node.run("rm -f out err; kettle run job.sub >&2 && cat out; cat err >&2");
    return outcome.out.empty() ? outcome.err : outcome.out;
  }

  const std::string in_place =
      "should_transfer_files = NO\ntransfer_container = false\n+FileSystemDomain = \"apart\"\n";
  TemporaryFolder work;
  Node node{work};
  Node worker{work};
  std::string program;
};

TEST_F(Apptainer, AJobHasItsImageItsSandboxItsUidAndItsOwnWords) {
  work.write("in", "fed\n");
  work.write("job.sh",
             "#!/bin/sh\ncat /marker -; id -u; echo \"$PWD $_CONDOR_SCRATCH_DIR ${KETTLE_HOME-}\"\n"
             "printf '[%s]' \"$V\" \"$@\"; echo made >result\n");
  const std::string uid = std::to_string(::geteuid() == 0 ? 60001 : ::geteuid());
  EXPECT_EQ(output_of("executable = job.sh\ninput = in\ncontainer_target_dir = /srv\narguments = \"--help '' "
                      "'`id` $HOME'\"\n"
                      "environment = \"V='`id`, \"\"$HOME\"\" \\'\""),
            "inside\nfed\n" + uid + "\n/srv /srv \n[`id`, \"$HOME\" \\][--help][][`id` $HOME]");
  EXPECT_EQ(work.read("result"), "made\n");

  EXPECT_EQ(output_of("arguments = point"), "entry point\n");
  EXPECT_EQ(
      output_of(
          "container_image = image/\nexecutable = cat\ntransfer_executable = false\narguments = /marker"),
      "inside\n");

  work.write("a, b/here", "in place\n");
  work.write("show.sh", "#!/bin/sh\ncat /marker here\n");
  EXPECT_EQ(output_of(in_place + "executable = show.sh\ninitialdir = a, b\ncontainer_image = "
                                 "../image\noutput = ../out\nerror = ../err"),
            "inside\nin place\n");

  node.must("PATH=$PATH:$(dirname '" + program + "') '" + program + "' build image.sif image");
  EXPECT_EQ(output_of("container_image = image.sif\narguments = file"), "entry file\n");
}

TEST_F(Apptainer, AnImageThatCannotStartHoldsTheJobButItsOwn255DoesNot) {
  work.write("broken.sif", "not an image");
  describe("container_image = broken.sif\nerror =");
  node.must("condor_submit job.sub");
  node.await("condor_q -af HoldReasonCode", "6\n");
  EXPECT_THAT(node.must("condor_q -af HoldReason"), HasSubstr("broken.sif"));

  describe("shell = echo FATAL: mine >&2; exit 255");
  node.must("condor_submit job.sub");
  node.await("condor_history -af ExitCode", "255\n");
}

TEST_F(Apptainer, AJobIsSuspendedGetsItsSignalAndDiesWithItsNode) {
  work.write("job.sh", "#!/bin/sh\ntrap 'echo asked >signal; exit' USR1\nsleep 100 & echo $! >pid; wait\n");
  describe(in_place + "executable = job.sh\nkill_sig = SIGUSR1\noutput =\nerror =");
  node.must("condor_submit job.sub");
  const std::string state = "awk '$1 == \"State:\" { print $2 }' /proc/$(cat pid)/status";
  node.await(state, "S\n");
  node.must("condor_suspend 1");
  node.await(state, "T\n");
  node.must("condor_continue 1");
  node.await(state, "S\n");
  node.must("rm pid; condor_vacate_job 1");
  node.await("cat signal", "asked\n");

  node.await(state, "S\n");
  const pid_t sleeper = std::stoi(work.read("pid"));
  worker.kill();
  EXPECT_TRUE(eventually([&] { return !is_alive(sleeper); }));
}

/// The stand-in notes how it is called. Its container is the file `running`, which only `rm` removes.
class Engine : public ::testing::TestWithParam<std::string> {
 protected:
  Engine() {
    work.write(GetParam(), "#!/bin/sh\ncd '" + work.path().native() + R"('
      [ "$1" = rm ] && exec rm -f running
      printf '%s\n' "$@" >arguments; env >client; cat /dev/fd/3 >variables; touch running
      case "$*" in
        *missing*) echo 'docker: no such image' >&2; echo 'Error: no such image' >&2; exit 125 ;;
        *lasting*) exec sleep 100 ;;
      esac
      cat)");
    work.write("node.toml", "[execute]\ncontainer_runtime = './" + GetParam() + "'\n");
    node.must("DOCKER_HOST=unix://$PWD/engine kettle up --config node.toml");
  }

  void submit(const std::string& commands) const {
    work.write("job.sub", "universe = docker\n" + commands + "\nqueue\n");
    node.must("condor_submit job.sub");
  }

  TemporaryFolder work;
  Descriptor socket = platform::listen_unix(work / "engine").value();
  Node node{work};
};

INSTANTIATE_TEST_SUITE_P(, Engine, ::testing::Values("podman", "docker"),
                         [](const auto& info) { return info.param; });

TEST_P(Engine, TheClientGetsTheJobsStreamsButItsVariablesOnlyInAFile) {
  EXPECT_EQ(node.must("condor_status -af HasDocker HasDockerURL HasSIF"), "true true undefined\n");
  work.write("in", "fed\n");
  submit("docker_image = debian\narguments = a\ninput = in\noutput = out\nenvironment = WORD=secret");
  node.await("condor_history -af ExitCode", "0\n");
  EXPECT_EQ(work.read("out"), "fed\n");
  EXPECT_THAT(work.read("arguments"), ::testing::EndsWith("debian\na\n"));
  EXPECT_THAT(work.read("variables"), HasSubstr("\nWORD=secret\n"));
  EXPECT_THAT(work.read("arguments") + work.read("client"), Not(HasSubstr("secret")));
}

TEST_P(Engine, RunByRootItGetsOnlyASandboxEvenInTheSubmitHostsDomain) {
  submit("docker_image = debian\nshould_transfer_files = IF_NEEDED");
  node.await("condor_history -af ExitCode", "0\n");
  EXPECT_EQ(count_of("--mount", work.read("arguments")), ::geteuid() == 0 ? 1U : 2U);
}

TEST_P(Engine, AMissingImageHoldsTheJob) {
  submit("docker_image = missing");
  node.await("condor_q -af HoldReasonCode", "6\n");
  EXPECT_THAT(node.must("condor_q -af HoldReason"), HasSubstr(GetParam() + ": no such image"));
}

TEST_P(Engine, TheContainerIsRemovedWhenTheNodeIsKilled) {
  submit("docker_image = lasting");
  node.await("ls running", "running\n");
  node.kill();
  EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(work / "running"); }));
}

TEST(DockerClient, ItIsAdvertisedOnlyWithAnEngine) {
  const TemporaryFolder work;
  const Node node(work);
  work.write("bin/docker", "#!/bin/sh\n");
  const std::string up =
      "kettle=$(command -v kettle); PATH=$PWD/bin DOCKER_HOST=unix://$PWD/engine $kettle up";
  node.must(up);
  EXPECT_EQ(node.must("condor_status -af HasDocker HasContainer"), "undefined undefined\n");
  node.down();
  const Descriptor socket = platform::listen_unix(work / "engine").value();
  node.must(up);
  EXPECT_EQ(node.must("condor_status -af HasDocker HasContainer"), "true true\n");
}

}  // namespace
}  // namespace kettle::testing
