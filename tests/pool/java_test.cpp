// The java universe, on a real JVM.

#include <gmock/gmock.h>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {
namespace {

using ::testing::HasSubstr;

class Java : public ::testing::Test {
 protected:
  TemporaryFolder work;
  Node node{work};
};

TEST_F(Java, TheExampleFindsThePercolationThreshold) {
  node.up();
  EXPECT_THAT(node.must("cp -R '" KETTLE_SOURCE_DIR "/examples/java' . && java/run.sh"),
              HasSubstr("The threshold is near 0.59."));
}

TEST_F(Java, AJvmSeesItsSlotAndItsArchivesAndItsExceptionsAreNamed) {
  work.write("Helper.java", "public class Helper { static String word() { return \"helped\"; } }");
  work.write("Probe.java", R"(public class Probe {
    public static void main(String[] args) {
      if (args[0].equals("throw")) throw new ArithmeticException();
      if (args[0].equals("exit")) System.exit(1);
      Runtime runtime = Runtime.getRuntime();
      System.out.println(Helper.word() + " " + runtime.availableProcessors() + " " +
                         Math.round(runtime.maxMemory() / 128.0 / (1 << 20)) * 128 + " " + System.getProperty("p"));
    }})");
  node.must("javac *.java && mkdir lib && jar cf lib/helper.jar Helper.class && rm Helper.class");
  node.up("--cpus 6 --memory 4096");
  const auto run = [&](const std::string& commands) {
    work.write("job.sub",
               "universe = java\nexecutable = Probe.class\njar_files = lib/helper.jar\nrequest_cpus = 3\n"
               "request_memory = 1024\noutput = out\n" +
                   commands + "\nqueue\n");
    return node.must(
        "kettle run job.sub >/dev/null 2>&1; cat out; condor_history -limit 1 -af ExitCode ExceptionName");
  };
  EXPECT_EQ(run("arguments = Probe show\nshould_transfer_files = YES\njava_vm_args = \"'-Dp=a b'\""),
            "helped 3 768 a b\n0 undefined\n");
  EXPECT_EQ(run("arguments = Probe show\njava_vm_args = -Xmx256m -XX:ActiveProcessorCount=5"),
            "helped 5 256 null\n0 undefined\n");
  EXPECT_EQ(run("arguments = Probe throw"), "1 java.lang.ArithmeticException\n");
  EXPECT_EQ(run("arguments = Missing"), "1 java.lang.ClassNotFoundException\n");
  EXPECT_EQ(run("arguments = Probe exit"), "1 undefined\n");
}

TEST_F(Java, TheJvmIsDescribedFromItsReleaseFileUnlessItIsTurnedOff) {
  work.write("jdk/jre/bin/java", "#!/bin/sh\n");
  work.write("jdk/release",
             "IMPLEMENTOR=\"A Vendor\"\r\nJAVA_VERSION=\"1.8.0_412\"\r\nJAVA_VERSION_DATE=\"2024\"\r\n");
  const std::string query = "condor_status -af HasJava JavaVendor JavaVersion JavaSpecificationVersion";
  node.must("JAVA_HOME=$PWD/jdk/jre kettle up");
  EXPECT_EQ(node.must(query), "true A Vendor 1.8.0_412 1.8\n");
  node.down();

  work.write("node.toml", "[execute]\njava = false\n");
  node.up("--config node.toml");
  EXPECT_EQ(node.must(query), "undefined undefined undefined undefined\n");
  node.down();

  work.write("node.toml", "[execute]\njava = \"jdk/release\"\n");
  EXPECT_THAT(node.run("kettle up --config node.toml").err, HasSubstr("jdk/release: Permission denied"));
}

}  // namespace
}  // namespace kettle::testing
