#pragma once

#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "messages/principal.hpp"

namespace kettle::testing {

inline Account own_account() { return {"alice", ::geteuid(), ::getegid(), {}}; }
/// Only root can act as this one.
inline Account other_account() { return {"bob", 54321, 54322, {54323}}; }

/// While it lives, a write that would take any file past this size fails, as on a full disk.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() { ::setrlimit(RLIMIT_FSIZE, &before_); }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;

 private:
  rlimit before_{};
};

/// While it lives, a folder is a small file system of its own, which only this process and its children see.
class SmallDisk {
 public:
  SmallDisk(std::filesystem::path folder, std::size_t bytes, std::size_t inodes = 100'000)
      : folder_(std::move(folder)) {
    std::filesystem::create_directories(folder_);
    const std::string options =
        "mode=0755,size=" + std::to_string(bytes) + ",nr_inodes=" + std::to_string(inodes);
    mounted_ = ::unshare(CLONE_NEWNS) == 0 &&
               ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
               ::mount("tmpfs", folder_.c_str(), "tmpfs", 0, options.c_str()) == 0;
  }
  ~SmallDisk() {
    if (mounted_) ::umount2(folder_.c_str(), MNT_DETACH);
  }
  SmallDisk(const SmallDisk&) = delete;
  SmallDisk& operator=(const SmallDisk&) = delete;

  /// False without the right to mount.
  explicit operator bool() const { return mounted_; }

 private:
  std::filesystem::path folder_;
  bool mounted_ = false;
};

}  // namespace kettle::testing
