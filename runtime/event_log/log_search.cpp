#include "runtime/event_log/log_search.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "runtime/files/io.hpp"
#include "runtime/files/user_files.hpp"

namespace kettle {
namespace {

constexpr std::size_t window_bytes = std::size_t{64} << 10U;
/// A log that has been forgotten is searched from its start again.
constexpr std::size_t max_logs_remembered = 65536;

}  // namespace

void LogSearch::pass(const Account& owner, const std::string& path, std::string_view text) {
  Progress& progress = turn_to(owner, path);
  progress.replaced = progress.replaced || !advance_past(text, progress, owner);
}

std::string_view LogSearch::missing_part(const Account& owner, const std::string& path,
                                         std::string_view text) {
  Progress& progress = turn_to(owner, path);
  if (progress.ended) return text;
  if (advance_past(text, progress, owner)) return {};
  progress.ended = true;
  return text.substr(torn_length(text, progress.offset));
}

LogSearch::Progress& LogSearch::turn_to(const Account& owner, const std::string& path) {
  if (current_.first != path || current_.second != owner.uid) {
    if (progress_.size() == max_logs_remembered) progress_.clear();
    current_ = {path, owner.uid};
    file_.reset();
    window_.clear();
    size_ = 0;
  }
  return progress_[current_];
}

bool LogSearch::advance_past(std::string_view text, Progress& progress, const Account& owner) {
  if (!file_) {
    // A log that cannot be read counts as empty.
    const auto open = [this](const UserFiles& files) { return files.open(current_.first, O_RDONLY); };
    file_ = UserFiles::of(owner).and_then(open).value_or(Descriptor{});
    struct stat status {};
    if (::fstat(file_->get(), &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
  }

  for (std::uint64_t from = progress.offset; from + text.size() <= size_;) {
    if (from < window_offset_ || from + text.size() > window_offset_ + window_.size()) {
      load(from, window_bytes + text.size());
      if (window_.size() < text.size()) return false;
    }
    const std::string_view rest = std::string_view(window_).substr(from - window_offset_);
    if (const void* found = ::memmem(rest.data(), rest.size(), text.data(), text.size())) {
      progress.offset = from + (static_cast<const char*>(found) - rest.data()) + text.size();
      return true;
    }
    from += rest.size() - text.size() + 1;
  }
  return false;
}

/// How much of `text` the log ends with, after `from`.
std::size_t LogSearch::torn_length(std::string_view text, std::uint64_t from) {
  const std::uint64_t length = std::min<std::uint64_t>(text.size(), size_ - std::min(from, size_));
  load(size_ - length, length);
  std::string_view tail = window_;
  while (!text.starts_with(tail)) tail.remove_prefix(1);
  return tail.size();
}

void LogSearch::load(std::uint64_t from, std::size_t count) {
  window_offset_ = from;
  window_ = read_at(file_->get(), from, std::min<std::uint64_t>(count, size_ - from), {}).value_or("");
}

}  // namespace kettle
