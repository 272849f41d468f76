#pragma once

// The worker's own files. The process has the job's account, so paths are opened as they are.

#include <sys/types.h>

#include <filesystem>
#include <set>
#include <vector>

#include "messages/error.hpp"
#include "runtime/files/descriptor.hpp"

namespace kettle::url {

/// A regular file, open for reading.
struct Source {
  Descriptor file;
  std::uint64_t size = 0;
  mode_t mode = 0;
};

Result<Source> open_source(const std::filesystem::path& path);

/// A file that has no name, or a hidden one, until it is finished.
class WholeFile {
 public:
  explicit WholeFile(std::filesystem::path path) : path_(std::move(path)) {}
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;
  ~WholeFile();

  /// Makes the folders above it too.
  Result<> begin(mode_t mode);
  Result<> write(std::string_view bytes);
  Result<> sync();
  /// Puts it in place of any file of its name.
  Result<> finish();

 private:
  std::filesystem::path path_;
  std::filesystem::path hidden_path_;
  Descriptor file_;
  bool has_hidden_name_ = false;
};

/// What is in a folder, at any depth and relative to it. Links to files count as files.
struct Contents {
  std::vector<std::filesystem::path> folders;
  std::vector<std::filesystem::path> files;
};

/// It fails on a link to a folder.
Result<Contents> contents_of(const std::filesystem::path& folder);

Result<> make_folders(const std::filesystem::path& path);

/// Copies files, and merges folders into those that exist.
class Copier {
 public:
  /// If `durable`, a file is synced before it gets its name.
  explicit Copier(bool durable) : durable_(durable) {}

  Result<> copy(const std::filesystem::path& from, const std::filesystem::path& to);
  /// Brings to the disk the names of all that a durable copier has made.
  Result<> sync_folders();

 private:
  Result<> copy_file(const std::filesystem::path& from, std::filesystem::path to);
  void note_new_name(const std::filesystem::path& path);

  bool durable_;
  std::set<std::filesystem::path> changed_folders_;
};

}  // namespace kettle::url
