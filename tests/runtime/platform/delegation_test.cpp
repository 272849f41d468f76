#include <gmock/gmock.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "runtime/platform/confinement.hpp"
#include "runtime/platform/linux/system_files.hpp"
#include "tests/support/temporary_folder.hpp"

namespace kettle::platform {
namespace {

/// A folder stands in for `/proc` and `/sys`.
class Delegation : public ::testing::Test {
 protected:
  void join(const std::string& path) {
    cgroup = "sys/fs/cgroup" + path;
    root.write("proc/self/cgroup", "0::" + (path.empty() ? "/" : path) + "\n");
    root.write("proc/self/mountinfo", "30 22 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
    root.write(cgroup / "cgroup.type", "domain\n");
    root.write(cgroup / "cgroup.controllers", "cpuset cpu io memory\n");
    root.write(cgroup / "cgroup.procs", own_pid + "\n");
  }

  std::string refusal() {
    const auto taken = take_delegated_cgroup(root.path());
    EXPECT_FALSE(exists(root / cgroup / "node"));
    return taken ? "taken" : taken.error().message;
  }

  testing::TemporaryFolder root;
  std::filesystem::path cgroup;
  std::string own_pid = std::to_string(::getpid());
};

TEST_F(Delegation, TheRootOfANamespaceIsTakenAndTheNodeMovesToALeaf) {
  join("");
  EXPECT_EQ(take_delegated_cgroup(root.path()).value(), root / cgroup);
  EXPECT_EQ(root.read(cgroup / "node/cgroup.procs"), own_pid);
  EXPECT_EQ(root.read(cgroup / "cgroup.subtree_control"), "+cpu +memory");
}

TEST_F(Delegation, TheMachinesOwnRootIsNeverTaken) {
  EXPECT_EQ(refusal(), "the machine has no cgroup v2");
  join("");
  remove(root / cgroup / "cgroup.type");
  EXPECT_EQ(refusal(), "no cgroup is delegated to the node");
}

TEST_F(Delegation, RootNeedsSystemdsMarkAndAnyoneElseNeedsToOwnIt) {
  join("/system.slice/kettle.service");
  if (::geteuid() == 0) {
    EXPECT_EQ(refusal(), "no cgroup is delegated to the node");
    if (::setxattr((root / cgroup).c_str(), "user.delegate", "1", 1, 0) != 0)
      GTEST_SKIP() << "needs extended attributes";
  }
  EXPECT_EQ(take_delegated_cgroup(root.path()).value(), root / cgroup);
}

TEST_F(Delegation, OneThatIsSharedOrLacksAControllerIsLeftAlone) {
  join("");
  root.write(cgroup / "cgroup.procs", own_pid + "\n" + std::to_string(::getppid()) + "\n");
  EXPECT_EQ(refusal(), "other programs share the node's cgroup");
  root.write(cgroup / "cgroup.controllers", "cpuset memory\n");
  EXPECT_EQ(refusal(), "the node's cgroup has no cpu controller");
}

TEST_F(Delegation, AnInheritedQuotaKeepsItsFraction) {
  join("/a/b");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 0);
  root.write("sys/fs/cgroup/a/cpu.max", "150000 100000\n");
  EXPECT_EQ(cgroup_cpu_quota(root.path()), 1.5);
}

}  // namespace
}  // namespace kettle::platform
