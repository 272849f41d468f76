#include "runtime/url/local_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>

#include "runtime/files/io.hpp"
#include "runtime/platform/files.hpp"

namespace kettle::url {
namespace {

namespace fs = std::filesystem;

tl::unexpected<Error> fail_at(const fs::path& path, int code) {
  return fail(system_error(path.native(), code));
}

template <class Write>
Result<> pour(const Source& source, const fs::path& path, Write write) {
  constexpr std::size_t block_bytes = 256 << 10;
  for (std::uint64_t offset = 0; offset < source.size;) {
    const auto wanted = static_cast<std::size_t>(std::min<std::uint64_t>(block_bytes, source.size - offset));
    const auto block = read_at(source.file.get(), offset, wanted, path.native());
    if (!block) return fail(block.error());
    if (block->size() < wanted) {
      return fail(Error{ErrorCode::system, path.native() + ": it shrank while it was being read", EIO});
    }
    if (auto written = write(*block); !written) return written;
    offset += wanted;
  }
  return {};
}

}  // namespace

Result<Source> open_source(const fs::path& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) return fail_at(path, errno);
  if (!S_ISREG(status.st_mode)) {
    return fail(Error{ErrorCode::invalid_input, path.native() + ": not a regular file", EINVAL});
  }
  return Source{std::move(file), static_cast<std::uint64_t>(status.st_size), status.st_mode & 0777U};
}

WholeFile::~WholeFile() {
  if (has_hidden_name_) ::unlink(hidden_path_.c_str());
}

Result<> WholeFile::begin(mode_t mode) {
  static std::mt19937_64 random{std::random_device()()};
  const fs::path folder = path_.has_parent_path() ? path_.parent_path() : ".";
  if (auto made = make_folders(folder); !made) return made;
  hidden_path_ = folder / fmt::format(".kettle-{:016x}", random());

  const Descriptor parent = platform::open_for_search(AT_FDCWD, folder.c_str(), 0);
  if (!parent) return fail_at(folder, errno);
  file_ = platform::make_unnamed_file(parent.get());
  if (!file_ && errno == EOPNOTSUPP) {
    file_ = Descriptor(::open(hidden_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    has_hidden_name_ = static_cast<bool>(file_);
  }
  if (!file_) return fail_at(path_, errno);
  // A file system that has no modes may refuse, and the file is good all the same.
  ::fchmod(file_.get(), mode);
  return {};
}

Result<> WholeFile::write(std::string_view bytes) { return write_all(file_.get(), bytes, path_.native()); }

Result<> WholeFile::sync() {
  if (::fsync(file_.get()) != 0) return fail_at(path_, errno);
  return {};
}

Result<> WholeFile::finish() {
  if (!has_hidden_name_) has_hidden_name_ = platform::give_name(file_, AT_FDCWD, hidden_path_.c_str());
  if (!has_hidden_name_ || ::close(file_.release()) != 0 ||
      ::rename(hidden_path_.c_str(), path_.c_str()) != 0) {
    return fail_at(path_, errno);
  }
  has_hidden_name_ = false;
  return {};
}

Result<Contents> contents_of(const fs::path& folder) {
  Contents contents;
  for (std::vector<fs::path> waiting(1); !waiting.empty();) {
    const fs::path below = std::move(waiting.back());
    waiting.pop_back();
    std::error_code error;
    for (fs::directory_iterator entry(folder / below, error), end; entry != end; entry.increment(error)) {
      const fs::path name = below / entry->path().filename();
      std::error_code left_for_opening;
      if (!entry->is_directory(left_for_opening)) {
        contents.files.push_back(name);
      } else if (entry->is_symlink(left_for_opening)) {
        return fail(Error{ErrorCode::invalid_input,
                          entry->path().native() + ": a link to a folder cannot be transferred", EISDIR});
      } else {
        contents.folders.push_back(name);
        waiting.push_back(name);
      }
    }
    if (error) return fail_at(folder / below, error.value());
  }
  std::ranges::sort(contents.files);
  return contents;
}

Result<> make_folders(const fs::path& path) {
  std::error_code error;
  if (!path.empty()) fs::create_directories(path, error);
  if (error) return fail_at(path, error.value());
  return {};
}

Result<> Copier::copy(const fs::path& from, const fs::path& to) {
  std::error_code left_for_opening;
  if (!fs::is_directory(from, left_for_opening)) return copy_file(from, to);

  auto contents = contents_of(from);
  if (!contents) return fail(contents.error());
  contents->folders.emplace(contents->folders.begin());
  for (const fs::path& name : contents->folders) {
    note_new_name(to / name);
    if (auto made = make_folders(to / name); !made) return made;
  }
  for (const fs::path& name : contents->files) {
    if (auto copied = copy_file(from / name, to / name); !copied) return copied;
  }
  return {};
}

Result<> Copier::copy_file(const fs::path& from, fs::path to) {
  const auto source = open_source(from);
  if (!source) return fail(source.error());

  // A rename would replace a link, or a device such as /dev/null, where the user means what it leads to.
  std::error_code error;
  if (fs::is_other(to, error)) {
    const Descriptor device(::open(to.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!device || ::fcntl(device.get(), F_SETFL, 0) != 0) return fail_at(to, errno);
    return pour(*source, from,
                [&](std::string_view bytes) { return write_all(device.get(), bytes, to.native()); });
  }
  if (fs::is_symlink(to, error)) {
    if (fs::path target = fs::canonical(to, error); !error) to = std::move(target);
  }

  note_new_name(to);
  WholeFile file(to);
  return file.begin(source->mode)
      .and_then(
          [&] { return pour(*source, from, [&](std::string_view bytes) { return file.write(bytes); }); })
      .and_then([&] { return durable_ ? file.sync() : Result<>(); })
      .and_then([&] { return file.finish(); });
}

void Copier::note_new_name(const fs::path& path) {
  std::error_code error;
  for (fs::path folder = path; durable_ && folder.has_relative_path();) {
    folder = folder.parent_path();
    changed_folders_.insert(folder);
    if (fs::exists(folder, error)) return;
  }
}

Result<> Copier::sync_folders() {
  for (const fs::path& path : changed_folders_) {
    // A folder may be closed to reading, and some file systems cannot sync one.
    const Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder && ::fsync(folder.get()) != 0 && errno != EINVAL) return fail_at(path, errno);
  }
  return {};
}

}  // namespace kettle::url
