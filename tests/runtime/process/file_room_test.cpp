#include "runtime/platform/file_room.hpp"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mount.h>

#include <thread>

#include "runtime/files/descriptor.hpp"
#include "tests/support/temporary_folder.hpp"

namespace kettle::platform {
namespace {

TEST(KnownRoom, AMountWhoseServerNeverAnswersDoesNotBlockIt) {
  const testing::TemporaryFolder folder;
  const std::string point = folder.path();
  const dev_t outside = known_room(AT_FDCWD, point.c_str()).value().device;
  bool mounted = false;
  std::optional<FileRoom> inside;
  // The mount goes with the thread.
  std::thread([&] {
    const Descriptor server{::open("/dev/fuse", O_RDWR | O_CLOEXEC)};
    const std::string options = "rootmode=40000,user_id=0,group_id=0,fd=" + std::to_string(server.get());
    mounted = server && ::unshare(CLONE_NEWNS) == 0 &&
              ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
              ::mount("silent", point.c_str(), "fuse", 0, options.c_str()) == 0;
    if (mounted) inside = known_room(AT_FDCWD, point.c_str());
  }).join();
  if (!mounted) GTEST_SKIP() << "it needs the right to mount";
  EXPECT_TRUE(inside.value().is_folder);
  EXPECT_NE(inside.value().device, outside);
}

}  // namespace
}  // namespace kettle::platform
