#include "cli/wait/followed_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <thread>

namespace kettle::cli {
namespace {

constexpr std::size_t piece_bytes = std::size_t{64} << 10U;
constexpr std::size_t overlap_bytes = 256;
/// A network file system tells nothing of what other hosts write.
constexpr std::chrono::milliseconds watched_recheck{1000};
/// For when the file has no name, or the user has no watches left.
constexpr std::chrono::milliseconds unwatched_recheck{100};
/// Ending a watch can take the kernel 15 ms, which would double a short wait. So the first
/// moments are sampled.
constexpr int looks_before_watching = 50;
constexpr std::chrono::milliseconds early_recheck{1};

/// It does not block, so that a pipe with no writer is refused when it is read.
Descriptor open_to_read(const std::filesystem::path& path) {
  return Descriptor{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
}

}  // namespace

Result<FollowedFile> FollowedFile::open(std::filesystem::path path) {
  Descriptor file = open_to_read(path);
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return fail(system_error(path.native(), errno));
  if (!S_ISREG(status.st_mode)) return fail(ErrorCode::invalid_input, path.native() + ": not a regular file");
  return FollowedFile(std::move(path), std::move(file));
}

Result<FollowedFile::Piece> FollowedFile::read() {
  std::string bytes(piece_bytes, '\0');
  const ssize_t count =
      ::pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset_ - overlap_.size()));
  if (count < 0) return fail(system_error(path_.native(), errno));
  bytes.resize(static_cast<std::size_t>(count));
  if (!bytes.starts_with(overlap_)) return begin_again();
  const std::size_t known = overlap_.size();
  if (bytes.size() == known) return reopen_if_replaced() ? begin_again() : Piece{};
  overlap_ = bytes.substr(bytes.size() - std::min(bytes.size(), overlap_bytes));
  offset_ += bytes.size() - known;
  return Piece{std::move(bytes.erase(0, known))};
}

bool FollowedFile::reopen_if_replaced() {
  struct stat held {};
  struct stat named {};
  const bool both = ::fstat(file_.get(), &held) == 0 && ::stat(path_.c_str(), &named) == 0;
  if (both && held.st_dev == named.st_dev && held.st_ino == named.st_ino) return false;
  watched_ = false;
  Descriptor file = open_to_read(path_);
  if (!file) return false;
  file_ = std::move(file);
  return true;
}

FollowedFile::Piece FollowedFile::begin_again() {
  offset_ = 0;
  overlap_.clear();
  return {.begins_again = true};
}

void FollowedFile::wait(std::chrono::milliseconds limit) {
  if (early_looks_ < looks_before_watching) {
    ++early_looks_;
    return std::this_thread::sleep_for(early_recheck);
  }
  if (!watched_) {
    watched_ = watch_.add(path_);
    // It may have grown before the watch began.
    if (watched_) return;
  }
  watch_.wait(std::min(limit, watched_ ? watched_recheck : unwatched_recheck));
}

}  // namespace kettle::cli
