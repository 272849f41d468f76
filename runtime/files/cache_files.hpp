#pragma once

#include <map>
#include <optional>

#include "runtime/files/cache_protocol.hpp"
#include "runtime/files/file_writer.hpp"

namespace kettle {

/// Carries out one `UseCache`. The cache is filled from the chunks and never from a sandbox, and nothing that
/// goes wrong with it fails the write.
class CacheFiles {
 public:
  explicit CacheFiles(UseCache request);

  /// Does a bounded piece of work, and has an outcome once it has done all.
  std::optional<CopiesMade> copy_some(FileWriter& writer);
  std::vector<FileKept> keep(const FileChunk& chunk);

 private:
  struct Keeping {
    CachedFile file;
    Descriptor descriptor;
    std::uint64_t offset = 0;
  };

  void give_way() const;
  [[nodiscard]] std::uint64_t free_bytes() const;
  [[nodiscard]] std::uint64_t cached_bytes() const;
  /// False while there is more of it to copy.
  bool copy_start(FileWriter& writer, std::uint64_t budget);
  void begin_keeping(const std::string& name);
  [[nodiscard]] bool keep_piece(const FilePiece& piece);

  std::filesystem::path folder_;
  std::vector<CachedFile> to_copy_;
  std::size_t next_copy_ = 0;
  std::optional<CachedFile> to_resume_;
  Descriptor source_;
  CopiesMade made_;

  std::map<std::string, CachedFile> to_keep_;
  std::optional<Keeping> keeping_;
  /// What the sandbox has yet to be given.
  std::uint64_t needed_bytes_;
};

}  // namespace kettle
