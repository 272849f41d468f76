// Jobs whose files are URLs, on a worker in a process of its own.

#include <gmock/gmock.h>

#include "tests/pool/fixture.hpp"
#include "tests/runtime/url/web_server.hpp"

namespace kettle::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class UrlJobs : public ::testing::Test {
 protected:
  void SetUp() override { submit.up("--cpus 0 --listen 127.0.0.1:0"); }

  void join(const std::string& settings = "") const {
    work.write("worker.toml", "name = 'ash'\n" + settings);
    worker.join(submit, "--config worker.toml --cpus 1 --memory 1024");
  }

  /// The job's folder is `job`, so that what comes back to it can be listed.
  void queue(const std::string& script, const std::string& commands, const std::string& count = "") const {
    work.write("job.sh", "#!/bin/sh\n" + script + "\n");
    work.write("job.sub",
               "executable = job.sh\ninitialdir = job\nshould_transfer_files = YES\nlog = ../job.log\n"
               "output = out\n" +
                   commands + "\nqueue " + count + "\n");
    submit.must("mkdir -p job && kettle submit job.sub");
  }

  std::string returned() const { return submit.must("ls -A job"); }
  std::string await_hold(const std::string& codes) const {
    submit.await("kettle q -af JobStatus HoldReasonCode HoldReasonSubCode", "5 " + codes + "\n");
    submit.await("kettle status -af Cpus", "1\n");
    return submit.must("kettle q -af HoldReason");
  }
  void finish() const { submit.must("kettle wait job.log"); }

  TemporaryFolder work;
  WebServer server;
  Node submit{work};
  Node worker{work};
};

TEST_F(UrlJobs, InputsAreFetchedAndOutputsSentAndNeitherComesBack) {
  join("file_system_domain = 'elsewhere'\n");
  server.folder.write("www/data/first.txt", "one\n");
  const fs::path certificate = work.write("cert.pem", server.folder.read("cert.pem"));
  queue("cat first.txt second >sent; echo kept >kept; cat sent",
        "environment = SSL_CERT_FILE=cert.pem\ntransfer_input_files = " + certificate.native() + ", " +
            server.https("/data/first.txt?sig=abc/def") + ", " + server.http("/echo/second") +
            "\ntransfer_output_remaps = \"sent = " + server.https("/results/sent") + "\"");
  finish();
  EXPECT_EQ(server.folder.read("www/results/sent"), "one\nsecond");
  EXPECT_EQ(work.read("job/out"), "one\nsecond");
  EXPECT_EQ(returned(), "kept\nout\n");
}

TEST_F(UrlJobs, StandardInputMayBeAUrl) {
  join();
  queue("tr a-z A-Z", "input = " + server.http("/echo/quiet"));
  finish();
  EXPECT_EQ(work.read("job/out"), "QUIET");
  EXPECT_EQ(returned(), "out\n");
}

TEST_F(UrlJobs, AJobThatCouldRunInPlaceGetsItsUrlsToo) {
  join();
  queue("cat word", "should_transfer_files = IF_NEEDED\ntransfer_input_files = " + server.http("/echo/word"));
  finish();
  EXPECT_EQ(work.read("job/out"), "word");
}

TEST_F(UrlJobs, AFailedFetchHoldsThatJobAloneUntilItIsReleased) {
  join();
  server.folder.write("www/1", "one");
  queue("cat $1",
        "arguments = $(Process)\noutput = out.$(Process)\ntransfer_input_files = " +
            server.http("/private/$(Process)?sig=hunter22", "ann:s3cret@"),
        "2");
  EXPECT_EQ(await_hold("13 404"),
            server.http("/private/0", "...@") +
                ": the server answered with HTTP status 404 (fetching the job's input on ash)\n");
  EXPECT_EQ(returned(), "out.1\n");
  server.folder.write("www/0", "zero");
  submit.must("kettle release 1.0");
  finish();
  EXPECT_EQ(work.read("job/out.0") + work.read("job/out.1"), "zeroone");
  for (const Node* node : {&submit, &worker}) {
    EXPECT_EQ(node->run(R"(grep -E 'hunter22|s3cret' job.log "$KETTLE_HOME/kettle.log")").status, 1);
  }
}

TEST_F(UrlJobs, AFailedSendHoldsTheJobButItsOtherOutputsComeBack) {
  join();
  queue("echo said; touch sent kept",
        "transfer_output_remaps = \"sent = " + server.http("/status/403") + "\"");
  EXPECT_THAT(await_hold("12 403"), StartsWith(server.http("/status/403: ")));
  EXPECT_EQ(work.read("job/out"), "said\n");
  EXPECT_EQ(returned(), "kept\nout\n");
}

TEST_F(UrlJobs, AListedOutputThatWasNeverWrittenHoldsTheJob) {
  join();
  queue("echo said",
        "transfer_output_files = sent\ntransfer_output_remaps = \"sent = " + server.http("/sent") + "\"");
  EXPECT_THAT(await_hold("12 2"), StartsWith("sent: No such file"));
  EXPECT_EQ(server.requests(), "");
}

TEST_F(UrlJobs, AFileUrlIsOpenedWithTheJobsRights) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root gives a job another account";
  join("file_system_domain = 'elsewhere'\n");
  const fs::path closed = work.write("closed", "root's");
  fs::permissions(closed, fs::perms::owner_read);
  queue("cat closed", "transfer_input_files = file://" + closed.native());
  EXPECT_THAT(await_hold("13 13"), StartsWith(closed.native() + ": Permission denied"));
}

TEST_F(UrlJobs, AConfiguredPluginMovesFilesAndItsCrashHoldsTheJob) {
  const fs::path plugin = work.write("plugin", plugin_script());
  join("[execute.plugins]\nstore = '" + plugin.native() + "'\n");
  work.write("store/in", "text\n");
  const std::string store = "store://" + work.path().native() + "/store";
  const std::string remap =
      "transfer_output_files = tree\ntransfer_output_remaps = \"tree = " + store + "/tree\"";
  queue("mkdir tree; cp in tree/copy", remap + "\ntransfer_input_files = " + store + "/in");
  finish();
  EXPECT_EQ(work.read("store/tree/copy"), "text\n");
  EXPECT_EQ(returned(), "out\n");

  work.write("plugin", plugin_script("kill -KILL $$"));
  queue("mkdir tree; touch tree/other", remap);
  EXPECT_THAT(await_hold("12 137"), HasSubstr("was killed by signal 9"));
}

TEST_F(UrlJobs, AJobThatIsStillFetchingCanBeRemoved) {
  join();
  queue("", "transfer_input_files = " + server.http("/stall"));
  ASSERT_TRUE(eventually([&] { return !server.requests().empty(); }));
  submit.must("kettle rm 1");
  submit.await("kettle status -af Cpus", "1\n");
  submit.await("kettle history -af JobStatus", "3\n");
}

TEST_F(UrlJobs, AFastVacateEndsAnUploadThatStalls) {
  join();
  queue("echo >result", "transfer_output_remaps = \"result = " + server.http("/stall") + "\"");
  ASSERT_TRUE(eventually([&] { return !server.requests().empty(); }));
  submit.must("kettle vacate_job -fast 1");
  submit.await("kettle q -af 'NumJobStarts > 1'", "true\n");
}

TEST_F(UrlJobs, StandardErrorReachesItsUrlWhenOnlySuccessReturnsOutputs) {
  join();
  queue("echo why >&2; exit 3",
        "when_to_transfer_output = ON_SUCCESS\nerror = file://" + (work / "sent.err").native());
  submit.await("kettle history -af ExitCode", "3\n");
  EXPECT_EQ(work.read("sent.err"), "why\n");
}

TEST_F(UrlJobs, AJobMayHaveTenThousandUrls) {
  join();
  std::string urls;
  for (int index = 0; index < 10'000; ++index) {
    urls += server.http("/echo/n" + std::to_string(index) + "?sig=" + std::string(50, 's')) + ",";
  }
  queue("ls | grep -c '^n'; cat n9999", "transfer_input_files = " + urls);
  finish();
  EXPECT_EQ(work.read("job/out"), "10000\nn9999");
  EXPECT_EQ(returned(), "out\n");
}

}  // namespace
}  // namespace kettle::testing
