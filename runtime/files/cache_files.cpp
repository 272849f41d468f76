#include "runtime/files/cache_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "runtime/files/io.hpp"

namespace kettle {
namespace {

namespace fs = std::filesystem;

/// A step takes a few milliseconds.
constexpr std::uint64_t max_copied_in_a_step = std::uint64_t{4} << 20U;
/// Making a file takes about as long as copying this much.
constexpr std::uint64_t cost_of_a_file = 16384;

void take_off(std::uint64_t& from, std::uint64_t amount) { from -= std::min(from, amount); }

}  // namespace

CacheFiles::CacheFiles(UseCache request)
    : folder_(std::move(request.folder)),
      to_copy_(std::move(request.to_copy)),
      to_resume_(std::move(request.to_resume)),
      needed_bytes_(request.offered_bytes) {
  for (const CachedFile& file : request.to_keep) to_keep_[file.offer.name] = file;
  // In case the folder itself has been cleared away.
  if (!to_keep_.empty()) ::mkdir(folder_.c_str(), S_IRWXU);
  if (const std::uint64_t room = free_bytes(); room < needed_bytes_ && room + cached_bytes() >= needed_bytes_)
    give_way();
}

std::uint64_t CacheFiles::free_bytes() const {
  std::error_code failure;
  return fs::space(folder_, failure).available;
}

std::uint64_t CacheFiles::cached_bytes() const {
  std::uint64_t bytes = 0;
  std::error_code failure;
  for (fs::directory_iterator file(folder_, failure), end; file != end; file.increment(failure)) {
    struct stat status {};
    if (::lstat(file->path().c_str(), &status) == 0)
      bytes += static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE;
  }
  return bytes;
}

/// The index learns that a file has gone when it is next wanted.
void CacheFiles::give_way() const {
  std::set<fs::path> wanted;
  for (const CachedFile& file : to_copy_) wanted.insert(file.path);
  if (to_resume_) wanted.insert(to_resume_->path);
  for (const bool spare_wanted : {true, false}) {
    std::error_code failure;
    for (fs::directory_iterator file(folder_, failure), end; file != end; file.increment(failure)) {
      if (free_bytes() >= needed_bytes_) return;
      if (!spare_wanted || !wanted.contains(file->path())) ::unlink(file->path().c_str());
    }
  }
}

std::optional<CopiesMade> CacheFiles::copy_some(FileWriter& writer) {
  std::uint64_t budget = max_copied_in_a_step;
  for (; next_copy_ < to_copy_.size(); ++next_copy_) {
    if (budget == 0 || writer.has_given_up()) return std::nullopt;
    const CachedFile& file = to_copy_[next_copy_];
    if (!source_)
      source_ = Descriptor{::open(file.path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
    const auto copied = source_ ? writer.copy(file.offer, source_, budget) : FileWriter::Copy::source_damaged;
    if (copied == FileWriter::Copy::unfinished) return std::nullopt;
    if (copied == FileWriter::Copy::source_damaged) {
      made_.damaged.push_back(file.index);
    } else {
      take_off(needed_bytes_, file.offer.size);
    }
    source_ = {};
    take_off(budget, cost_of_a_file);
  }
  if (to_resume_ && !copy_start(writer, budget)) return std::nullopt;
  return std::move(made_);
}

bool CacheFiles::copy_start(FileWriter& writer, std::uint64_t budget) {
  if (!source_)
    source_ = Descriptor{::open(to_resume_->path.c_str(), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  const auto copied =
      source_ ? writer.copy_start(to_resume_->offer, source_, budget) : FileWriter::Copy::source_damaged;
  if (copied == FileWriter::Copy::unfinished) return false;
  if (copied == FileWriter::Copy::over) made_.start = writer.start(to_resume_->index);
  if (made_.start) {
    take_off(needed_bytes_, made_.start->bytes);
    ::lseek(source_.get(), static_cast<off_t>(made_.start->bytes), SEEK_SET);
    keeping_ = Keeping{std::move(*to_resume_), std::move(source_), made_.start->bytes};
  }
  to_resume_.reset();
  return true;
}

std::vector<FileKept> CacheFiles::keep(const FileChunk& chunk) {
  std::vector<FileKept> kept;
  for (const ChunkEntry& entry : chunk.entries) {
    const auto* piece = std::get_if<FilePiece>(&entry);
    if (piece == nullptr) continue;
    take_off(needed_bytes_, piece->bytes.data.size());
    if (piece->offset == 0) begin_keeping(piece->name);
    if (!keeping_) continue;
    if (!keep_piece(*piece)) {
      ::unlink(keeping_->file.path.c_str());
      keeping_.reset();
    } else if (piece->digest) {
      kept.push_back({keeping_->file.index, piece->digest->data});
      to_keep_.erase(piece->name);
      keeping_.reset();
    }
  }
  return kept;
}

void CacheFiles::begin_keeping(const std::string& name) {
  keeping_.reset();
  auto file = to_keep_.extract(name);
  if (!file) return;
  Descriptor made{::open(file.mapped().path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
                         S_IRUSR | S_IWUSR)};
  if (made) keeping_ = Keeping{std::move(file.mapped()), std::move(made)};
}

/// The digest is taken on trust, since every copy is checked against it.
bool CacheFiles::keep_piece(const FilePiece& piece) {
  const std::string& bytes = piece.bytes.data;
  const std::uint64_t left = keeping_->file.offer.size - keeping_->offset;
  if (piece.offset != keeping_->offset || bytes.size() > left) return false;
  if (piece.digest && (bytes.size() < left || piece.digest->data.size() != digest_bytes)) return false;
  // The cache never takes room that the job's own copy needs.
  if (free_bytes() < needed_bytes_ + left + chunk_bytes) return false;
  keeping_->offset += bytes.size();
  return write_all(keeping_->descriptor.get(), bytes, piece.name).has_value();
}

}  // namespace kettle
