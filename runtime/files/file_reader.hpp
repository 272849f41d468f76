#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runtime/files/digest.hpp"
#include "runtime/files/folder_listing.hpp"
#include "runtime/files/protocol.hpp"
#include "runtime/files/user_files.hpp"

namespace kettle {

/// Turns a plan's files into chunks. It holds one open file, and one listing for each folder above that.
class FileReader {
 public:
  explicit FileReader(ReadPlan plan);

  FileChunk next_chunk();

 private:
  struct OpenFile {
    Descriptor descriptor;
    std::string path;
    std::string name;
    std::uint32_t mode = 0;
    /// As it was when opened, so that a file that keeps growing still ends.
    std::uint64_t size = 0;
    std::uint64_t offset = 0;
  };

  struct OpenFolder {
    FolderListing listing;
    /// Ends in `/`, unless it is empty.
    std::string name_prefix;
  };

  /// Each of these does a bounded piece of work. False once there is none left.
  Result<bool> step(const UserFiles& files);
  Result<> read_piece();
  Result<> open_next_source(const UserFiles& files);
  Result<> open_next_in_folder(const UserFiles& files);
  Result<> open_next_changed(const UserFiles& files);

  Result<> begin(Descriptor descriptor, std::string path, std::string name, bool folder_allowed);
  [[nodiscard]] bool has_changed(const dirent& entry) const;
  void add_to_chunk(ChunkEntry entry, std::size_t bytes);

  ReadPlan plan_;
  std::size_t next_source_ = 0;
  /// The last source with each name.
  std::map<std::string, std::size_t, std::less<>> source_named_;
  std::map<std::string, FileStamp, std::less<>> stamps_;
  std::set<std::string, std::less<>> excluded_;

  std::optional<OpenFile> file_;
  Digest digest_;
  std::vector<OpenFolder> folders_;
  std::optional<FolderListing> changed_;

  FileChunk chunk_;
  std::size_t chunk_bytes_ = 0;
  std::optional<Error> failure_;
};

Result<TailData> read_tail(const ReadTail& request);

}  // namespace kettle
