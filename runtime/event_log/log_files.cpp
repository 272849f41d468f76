#include "runtime/event_log/log_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <tuple>

#include "runtime/event_log/event_text.hpp"
#include "runtime/files/io.hpp"
#include "runtime/files/user_files.hpp"
#include "runtime/log.hpp"

namespace kettle {
namespace {

constexpr std::size_t max_unwritten_bytes = std::size_t{256} << 10U;
constexpr std::size_t max_unwritten_files = 256;
constexpr std::size_t max_reported = 4096;

/// After a write that failed part of the way, as on a full disk: half an event would spoil the next.
void cut_to_whole_events(const Descriptor& file, off_t size_before, std::string_view text) {
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) return;
  const off_t written = status.st_size - size_before;
  if (written <= 0 || text.size() <= static_cast<std::size_t>(written)) return;
  const std::size_t last_end = text.substr(0, written).rfind(event_end);
  const std::size_t whole = last_end == std::string_view::npos ? 0 : last_end + event_end.size();
  std::ignore = ::ftruncate(file.get(), size_before + static_cast<off_t>(whole));
}

}  // namespace

void LogFiles::append(const std::shared_ptr<const submit::Cluster>& cluster, const std::string& path,
                      std::string_view text) {
  Unwritten& unwritten = unwritten_[{path, cluster->facts().owner.uid}];
  if (unwritten.cluster != cluster) unwritten.cluster = cluster;
  unwritten.text += text;
  unwritten_bytes_ += text.size();
  if (unwritten_bytes_ >= max_unwritten_bytes || unwritten_.size() >= max_unwritten_files) flush();
}

void LogFiles::flush() {
  for (const auto& [key, unwritten] : unwritten_) {
    if (const auto written = write(key.first, unwritten); !written) {
      report(key, unwritten.cluster->facts().id, written.error());
    } else {
      reported_.erase(key);
    }
  }
  unwritten_.clear();
  unwritten_bytes_ = 0;
}

void LogFiles::sync() {
  const std::array<const SyncSet*, 1> sets{&unsynced_};
  if (const auto failure = SyncSet::sync_together(sets).front()) {
    log::warning("cannot sync an event log: {}", failure->message);
  }
  unsynced_ = {};
}

Result<> LogFiles::write(const std::string& path, const Unwritten& unwritten) {
  const auto files = UserFiles::of(unwritten.cluster->facts().owner);
  if (!files) return fail(files.error());

  auto file = files->open(path, O_WRONLY | O_APPEND);
  if (!file && file.error().system_code == ENOENT) {
    const std::filesystem::path above = std::filesystem::path(path).parent_path();
    auto folder = files->make_folders(above, &unsynced_);
    if (!folder) return fail(folder.error());
    file = files->open(path, O_WRONLY | O_APPEND | O_CREAT);
    unsynced_.add(std::move(*folder), above.native());
  }
  if (!file) return fail(file.error());

  struct stat status {};
  if (::fstat(file->get(), &status) != 0) return fail(system_error(path, errno));
  if (S_ISFIFO(status.st_mode)) return fail(ErrorCode::invalid_input, path + ": a FIFO cannot be a log");
  auto written = write_all(file->get(), unwritten.text, path);
  if (!written) cut_to_whole_events(*file, status.st_size, unwritten.text);
  unsynced_.add(std::move(*file), path);
  return written;
}

void LogFiles::report(const Key& log, ClusterId cluster, const Error& error) {
  if (reported_.size() == max_reported) reported_.clear();
  // A cluster may have a log for each of a million jobs, and one cause for them all.
  if (!reported_.insert(log).second || std::exchange(last_reported_, cluster) == cluster) return;
  log::warning("cannot write the event log of cluster {}: {}", cluster.value, error.message);
}

}  // namespace kettle
