#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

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

}  // namespace kettle::testing
