#include "runtime/platform/host.hpp"

#include <gmock/gmock.h>
#include <sched.h>

#include <thread>

#include "runtime/platform/linux/system_files.hpp"
#include "tests/support/temporary_folder.hpp"

namespace kettle::platform {
namespace {

std::string text_of(const classad::Ad& ad, std::string_view name) {
  const classad::Expr* expr = ad.find(classad::Name(name));
  return expr != nullptr ? classad::to_text(*expr) : "absent";
}

class Cgroups : public ::testing::Test {
 protected:
  void join(std::string_view memberships, std::string_view mounts) {
    root.write("proc/self/cgroup", memberships);
    root.write("proc/self/mountinfo", "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n" + std::string(mounts));
  }
  void set(const std::string& file, const std::string& value) {
    root.write("sys/fs/cgroup/" + file, value + "\n");
  }
  Limits limits() { return cgroup_limits(root.path()); }

  static constexpr std::string_view version_2 =
      "30 22 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";
  testing::TemporaryFolder root;
};

TEST_F(Cgroups, WithNoFilesThereAreNoLimits) { EXPECT_EQ(limits(), Limits{}); }

TEST_F(Cgroups, Version2TakesTheTightestLimitsOnTheWayUp) {
  join("0::/a/b:c/d\n", version_2);
  set("a/b:c/d/cpu.max", "max 100000");
  set("a/b:c/d/memory.max", "max");
  EXPECT_EQ(limits(), Limits{});
  set("a/cpu.max", "175000 50000");
  set("a/b:c/cpu.max", "800000 100000");
  set("a/memory.max", "9000");
  set("a/b:c/d/memory.max", "8000");
  set("a/other/memory.max", "1");
  EXPECT_EQ(limits(), (Limits{3, 8000}));
  set("a/b:c/memory.high", "7000");
  EXPECT_EQ(limits(), (Limits{3, 7000}));
}

TEST_F(Cgroups, AContainersLimitsAreAtItsTopAndLessThanACoreCountsAsOne) {
  join("0::/\n", version_2);
  set("cpu.max", "20000 100000");
  set("memory.max", "4096");
  EXPECT_EQ(limits(), (Limits{1, 4096}));
}

TEST_F(Cgroups, Version1HasAHierarchyForEachController) {
  join("5:cpuset:/other\n4:memory:/m/n\n3:cpu,cpuacct:/c/d\n0::/\n",
       "31 22 0:27 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
       "32 22 0:28 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
       "33 22 0:29 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n");
  set("cpu,cpuacct/c/d/cpu.cfs_quota_us", "-1");
  set("cpu,cpuacct/c/d/cpu.cfs_period_us", "100000");
  set("memory/m/n/memory.limit_in_bytes", "9223372036854771712");
  EXPECT_EQ(limits(), Limits{});
  set("cpu,cpuacct/c/cpu.cfs_quota_us", "400000");
  set("cpu,cpuacct/c/cpu.cfs_period_us", "100000");
  set("memory/m/memory.limit_in_bytes", "5000");
  EXPECT_EQ(limits(), (Limits{4, 5000}));
}

TEST_F(Cgroups, AMountMayShowOnlyPartOfAHierarchy) {
  join("4:memory:/pod\\x2d1/box/inner\n",
       "32 22 0:28 /pod\\134x2d1/box /sys/fs/cgroup/my\\040memory rw - cgroup cgroup rw,memory\n"
       "33 22 0:28 /neighbour /sys/fs/cgroup/neighbour rw - cgroup cgroup rw,memory\n");
  set("neighbour/memory.limit_in_bytes", "1");
  set("my memory/inner/memory.limit_in_bytes", "6000");
  EXPECT_EQ(limits().memory_bytes, 6000);
  set("my memory/memory.stat", "cache 0\nhierarchical_memory_limit 5000");
  EXPECT_EQ(limits().memory_bytes, 5000);
}

TEST(Host, DetectionHonoursAffinityAndTakesAFolderThatIsYetToBeMade) {
  const testing::TemporaryFolder folder;
  Resources resources;
  std::thread([&] {
    cpu_set_t one{};
    CPU_SET(::sched_getcpu(), &one);
    ASSERT_EQ(::sched_setaffinity(0, sizeof one, &one), 0);
    resources = detect_resources(folder / "not/yet");
  }).join();
  EXPECT_EQ(resources.cpus, 1);
  EXPECT_GT(resources.memory_mib, 0);
  EXPECT_LE(resources.memory_mib * 1024,
            leading_number(value_after(read_system_file("/proc/meminfo"), "MemTotal:")));
  const double available_kib = static_cast<double>(std::filesystem::space(folder.path()).available) / 1024;
  EXPECT_NEAR(static_cast<double>(resources.disk_kib), available_kib, available_kib / 4);
}

TEST(Host, TheFileSystemDomainIsTheBootIdAndTheMountNamespace) {
  const std::string boot = read_system_file("/proc/sys/kernel/random/boot_id").substr(0, 36);
  const std::string domain = host_facts().file_system_domain;
  ASSERT_THAT(domain, ::testing::StartsWith(boot + "-"));
  EXPECT_EQ("mnt:[" + domain.substr(37) + "]", std::filesystem::read_symlink("/proc/self/ns/mnt"));
}

TEST(Host, TheSystemsAdAgreesWithTheFacts) {
  const classad::Ad ad = describe_system();
  EXPECT_EQ(text_of(ad, "OpSys"), "\"LINUX\"");
  EXPECT_EQ(text_of(ad, "Arch"), '"' + host_facts().arch + '"');
  EXPECT_EQ(text_of(ad, "UtsnameNodename"), '"' + host_facts().name + '"');
  EXPECT_NE(text_of(ad, "OpSysAndVer"), "absent");
}

TEST(Host, DistributionsHaveHTCondorsNamesAndNumbers) {
  const auto summary = [](std::string_view release) {
    const classad::Ad ad = describe_distribution(release);
    return text_of(ad, "OpSysAndVer") + " " + text_of(ad, "OpSysVer");
  };
  EXPECT_EQ(summary("VERSION_ID=\"13\"\nID=debian\n"), "\"Debian13\" 1300");
  EXPECT_EQ(summary("ID_LIKE=debian\nID=ubuntu\nVERSION_ID=\"22.04\"\n"), "\"Ubuntu22\" 2204");
  EXPECT_EQ(summary("ID=\"almalinux\"\nVERSION_ID=\"9.4\"\n"), "\"AlmaLinux9\" 904");
  EXPECT_EQ(summary(""), "\"LINUX0\" 0");
}

TEST(Host, AProcessorsLevelNeedsEveryFlagOfThoseBelow) {
  const classad::Ad ad = describe_processor(
      "model name\t: 9 Lives\nmodel\t\t: 17\n"
      "flags\t\t: lm cx16 lahf_lm popcnt pni sse4_1 sse4_2 ssse3 avx2 avx512bw avx512cd avx512dq avx512f "
      "avx512vl\n");
  EXPECT_EQ(text_of(ad, "Microarch"), "\"x86_64-v2\"");
  EXPECT_EQ(text_of(ad, "has_avx2"), "true");
  EXPECT_EQ(text_of(ad, "has_avx"), "absent");
  EXPECT_EQ(text_of(ad, "CpuModelNumber"), "17");
  EXPECT_TRUE(describe_processor("Features\t: fp asimd\n").own().empty());
}

}  // namespace
}  // namespace kettle::platform
