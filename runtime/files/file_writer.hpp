#pragma once

#include <optional>
#include <string>

#include "runtime/files/arriving_file.hpp"
#include "runtime/files/destinations.hpp"
#include "runtime/files/digest.hpp"
#include "runtime/files/protocol.hpp"
#include "runtime/files/sync_set.hpp"

namespace kettle {

/// Turns chunks into files. It trusts nothing in them.
class FileWriter {
 public:
  FileWriter(const WritePlan& plan, UnixSeconds now);
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  ~FileWriter();

  void write(const FileChunk& chunk);

  enum class Copy : std::uint8_t { unfinished, over, source_damaged };
  /// Writes the next part of a file whose content is at hand, and takes its size off `budget`. The calls for
  /// one file follow one another.
  Copy copy(const FileOffer& offer, const Descriptor& source, std::uint64_t& budget);

  /// Inputs are of no use unless they all arrive.
  [[nodiscard]] bool has_given_up() const { return !durable_ && outcome_.failure; }

  /// These are complete after the last chunk.
  WriteFinished take_outcome() { return std::move(outcome_); }
  SyncSet take_unsynced() { return std::move(unsynced_); }

 private:
  struct OpenFolder {
    Descriptor descriptor;
    Destination destination;
    bool changed = false;
  };

  static Result<> add(const UserFiles& files, std::monostate unknown);
  Result<> add(const UserFiles& files, const FolderEntry& entry);
  Result<> add(const UserFiles& files, const FilePiece& piece);
  Result<> add(const UserFiles& files, const LinkEntry& link);
  Result<> begin_file(const UserFiles& files, const FilePiece& piece);
  Result<Copy> copy_part(const UserFiles& files, const FileOffer& offer, const Descriptor& source,
                         std::uint64_t& budget);
  Result<> finish_file();
  void drop_file();
  /// False once a checkpoint has failed, as it does when the file system is down to its reserve.
  bool may_go_on();
  Result<Descriptor> open_base(const UserFiles& files, const Destination& folder, mode_t mode);
  Result<> enter(const UserFiles& files, const Destination& folder, mode_t mode);
  void leave_folder();
  void note(Error failure);

  Account owner_;
  Destinations destinations_;
  bool durable_;
  bool accepts_links_;
  UnixSeconds modified_at_;
  /// Set for a checkpoint.
  std::optional<std::filesystem::path> own_folder_;
  bool has_begun_ = false;

  /// That of the last entry, since the next is likely to be there too.
  std::optional<OpenFolder> folder_;
  std::optional<ArrivingFile> file_;
  std::string file_name_;
  bool file_is_at_top_ = false;
  bool copying_ = false;
  bool reflinked_ = false;
  std::uint64_t offset_ = 0;
  Digest digest_;

  /// The first file that the sender left unfinished. A failure of the sender's own explains that.
  std::optional<Error> cut_short_;
  WriteFinished outcome_;
  SyncSet unsynced_;
};

Result<> write_at(const WriteAt& request);

}  // namespace kettle
