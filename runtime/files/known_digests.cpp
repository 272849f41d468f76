#include "runtime/files/known_digests.hpp"

#include <sys/stat.h>

#include <map>
#include <mutex>

namespace kettle {
namespace {

/// FAT keeps times to two seconds, and `now` is rounded down.
constexpr UnixSeconds settling_time = 3;
/// Two generations take about 16 MB.
constexpr std::size_t generation_size = 50'000;

struct KnownDigests {
  std::mutex mutex;
  std::map<FileVersion, std::string> recent;
  std::map<FileVersion, std::string> older;

  void add(const FileVersion& version, const std::string& digest) {
    if (recent.size() >= generation_size) older = std::exchange(recent, {});
    recent[version] = digest;
  }
};

KnownDigests& known_digests() {
  static KnownDigests known;
  return known;
}

}  // namespace

bool FileVersion::is_settled(UnixSeconds now) const { return changed.first <= now - settling_time; }

std::optional<FileVersion> version_of(const Descriptor& file) {
  struct stat status {};
  if (::fstat(file.get(), &status) != 0) return std::nullopt;
  return FileVersion{status.st_dev,
                     status.st_ino,
                     static_cast<std::uint64_t>(status.st_size),
                     {status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                     {status.st_ctim.tv_sec, status.st_ctim.tv_nsec}};
}

void remember_digest(const FileVersion& version, const std::string& digest) {
  KnownDigests& known = known_digests();
  const std::lock_guard lock(known.mutex);
  known.add(version, digest);
}

std::optional<std::string> recall_digest(const FileVersion& version) {
  KnownDigests& known = known_digests();
  const std::lock_guard lock(known.mutex);
  if (const auto found = known.recent.find(version); found != known.recent.end()) return found->second;
  const auto old = known.older.extract(version);
  if (!old) return std::nullopt;
  known.add(version, old.mapped());
  return old.mapped();
}

}  // namespace kettle
