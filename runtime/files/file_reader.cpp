#include "runtime/files/file_reader.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "runtime/files/file_stamp.hpp"
#include "runtime/files/io.hpp"

namespace kettle {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{256} << 10U;
/// What an entry adds to a frame besides its name and bytes.
constexpr std::size_t entry_bytes = 80;
constexpr std::size_t max_folder_depth = 128;
constexpr std::uint64_t max_tail_bytes = std::uint64_t{1} << 20U;

Error unsendable(std::string_view path, std::string_view cause, int system_code) {
  return {ErrorCode::invalid_input, fmt::format("{}: {}", path, cause), system_code};
}

bool is_link(const FolderListing& listing, const dirent& entry) {
  if (entry.d_type != DT_UNKNOWN) return entry.d_type == DT_LNK;
  struct stat status {};
  return ::fstatat(listing.descriptor(), entry.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         S_ISLNK(status.st_mode);
}

}  // namespace

FileReader::FileReader(ReadPlan plan) : plan_(std::move(plan)) {
  for (std::size_t index = 0; index < plan_.sources.size(); ++index) {
    source_named_[plan_.sources[index].name] = index;
  }
  if (!plan_.changed) return;
  for (const FileStamp& stamp : plan_.changed->before) stamps_[stamp.name] = stamp;
  excluded_.insert(plan_.changed->excluded.begin(), plan_.changed->excluded.end());
}

FileChunk FileReader::next_chunk() {
  const auto files = UserFiles::of(plan_.owner);
  if (!files) return {{}, true, failure_.value_or(files.error())};

  for (chunk_bytes_ = 0; chunk_bytes_ < chunk_bytes && !chunk_.last;) {
    const auto more = step(*files);
    if (!more && !failure_) failure_ = more.error();
    chunk_.last = more && !*more;
  }
  if (chunk_.last) chunk_.failure = std::move(failure_);
  return std::exchange(chunk_, {});
}

Result<bool> FileReader::step(const UserFiles& files) {
  Result<> done;
  if (file_) {
    done = read_piece();
  } else if (!folders_.empty()) {
    done = open_next_in_folder(files);
  } else if (next_source_ < plan_.sources.size()) {
    done = open_next_source(files);
  } else if (plan_.changed || changed_) {
    done = open_next_changed(files);
  } else {
    return false;
  }
  return done.map([] { return true; });
}

Result<> FileReader::read_piece() {
  const std::size_t wanted = std::min<std::uint64_t>(file_->size - file_->offset, chunk_bytes - chunk_bytes_);
  auto bytes = read_at(file_->descriptor.get(), file_->offset, wanted, file_->path);
  if (!bytes) {
    file_.reset();
    return fail(bytes.error());
  }
  const std::size_t count = bytes->size();
  digest_.add(*bytes);
  FilePiece piece{file_->name, file_->mode, file_->offset, {std::move(*bytes)}, std::nullopt};
  file_->offset += count;
  if (file_->offset == file_->size || count < wanted) {
    piece.digest = Bytes{digest_.value()};
    file_.reset();
  }
  const std::size_t size = piece.name.size() + count;
  add_to_chunk(std::move(piece), size);
  return {};
}

Result<> FileReader::open_next_source(const UserFiles& files) {
  const std::size_t index = next_source_++;
  const FileSource& source = plan_.sources[index];
  auto opened = files.open(source.path, O_RDONLY);
  if (!opened && source.optional && opened.error().system_code == ENOENT) return {};
  if (!opened) return fail(opened.error());

  auto begun = begin(std::move(*opened), source.path, source.name, true);
  if (file_ && source.make_executable) file_->mode |= 0755U;
  // Of files with one name only the last is sent. Folders with one name merge.
  if (source_named_.at(source.name) != index) file_.reset();
  return begun;
}

Result<> FileReader::open_next_in_folder(const UserFiles& files) {
  OpenFolder& folder = folders_.back();
  const auto next = folder.listing.next();
  if (!next || *next == nullptr) {
    folders_.pop_back();
    return next.map([](const dirent*) {});
  }
  const dirent& entry = **next;
  const std::string path = folder.listing.path_of(entry.d_name);
  auto opened = files.open_in(folder.listing.descriptor(), entry.d_name, O_RDONLY, path);
  if (!opened) return fail(opened.error());
  return begin(std::move(*opened), path, folder.name_prefix + entry.d_name, !is_link(folder.listing, entry));
}

Result<> FileReader::open_next_changed(const UserFiles& files) {
  if (plan_.changed) {
    const std::filesystem::path folder = std::exchange(plan_.changed, std::nullopt)->folder;
    return files.open(folder, O_RDONLY | O_DIRECTORY)
        .and_then([&](Descriptor opened) { return FolderListing::of(std::move(opened), folder); })
        .map([this](FolderListing listing) { changed_ = std::move(listing); });
  }
  const auto next = changed_->next();
  if (!next || *next == nullptr) {
    changed_.reset();
    return next.map([](const dirent*) {});
  }
  const dirent& entry = **next;
  if (!has_changed(entry)) return {};
  const std::string path = changed_->path_of(entry.d_name);
  auto opened = files.open_in(changed_->descriptor(), entry.d_name, O_RDONLY, path);
  if (!opened) return fail(opened.error());
  return begin(std::move(*opened), path, entry.d_name, false);
}

bool FileReader::has_changed(const dirent& entry) const {
  const std::string_view name = entry.d_name;
  if (entry.d_type == DT_DIR || excluded_.contains(name) || source_named_.contains(name)) return false;
  const auto before = stamps_.find(name);
  if (entry.d_type == DT_REG && before == stamps_.end()) return true;

  // Nobody asked for a socket, or a link that leads to no file, so these are no failure.
  struct stat status {};
  if (::fstatat(changed_->descriptor(), entry.d_name, &status, 0) != 0) return entry.d_type == DT_REG;
  return S_ISREG(status.st_mode) &&
         (before == stamps_.end() || before->second != stamp_of(std::string(name), status));
}

Result<> FileReader::begin(Descriptor descriptor, std::string path, std::string name, bool folder_allowed) {
  struct stat status {};
  if (::fstat(descriptor.get(), &status) != 0) return fail(system_error(path, errno));
  const std::uint32_t mode = status.st_mode & 0777U;

  if (S_ISREG(status.st_mode)) {
    if (name.empty()) return fail(system_error(path, ENOTDIR));
    digest_.restart();
    const auto size = static_cast<std::uint64_t>(status.st_size);
    file_ = OpenFile{std::move(descriptor), std::move(path), std::move(name), mode, size};
    return {};
  }
  if (!S_ISDIR(status.st_mode)) return fail(unsendable(path, "is neither a file nor a folder", EINVAL));
  if (!folder_allowed) return fail(unsendable(path, "is a link to a folder, which cannot be sent", EISDIR));
  if (folders_.size() == max_folder_depth) {
    return fail(
        unsendable(path, fmt::format("is more than {} folders deep", max_folder_depth), ENAMETOOLONG));
  }

  auto listing = FolderListing::of(std::move(descriptor), std::move(path));
  if (!listing) return fail(listing.error());
  if (!name.empty()) add_to_chunk(FolderEntry{name, mode}, name.size());
  folders_.push_back({std::move(*listing), name.empty() ? name : name + "/"});
  return {};
}

void FileReader::add_to_chunk(ChunkEntry entry, std::size_t bytes) {
  chunk_.entries.push_back(std::move(entry));
  chunk_bytes_ += bytes + entry_bytes;
}

Result<TailData> read_tail(const ReadTail& request) {
  const auto files = UserFiles::of(request.owner);
  if (!files) return fail(files.error());
  const auto file = files->open(request.path, O_RDONLY);
  if (!file) return fail(file.error());
  struct stat status {};
  if (::fstat(file->get(), &status) != 0) return fail(system_error(request.path.native(), errno));
  if (!S_ISREG(status.st_mode)) return TailData{};

  const auto size = static_cast<std::uint64_t>(status.st_size);
  const std::uint64_t wanted = std::min({request.max_bytes, max_tail_bytes, size});
  const std::uint64_t from = std::min(request.offset.value_or(size - wanted), size);
  auto bytes = read_at(file->get(), from, std::min(wanted, size - from), request.path.native());
  if (!bytes) return fail(bytes.error());
  const std::uint64_t end = from + bytes->size();
  return TailData{{std::move(*bytes)}, end};
}

}  // namespace kettle
