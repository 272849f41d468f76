#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "runtime/files/user_files.hpp"

namespace kettle {

/// A file that is being written. Dropping it, with its owner's rights, removes what has arrived of it.
class ArrivingFile {
 public:
  struct Place {
    /// Stays open for as long as this lives.
    int folder = -1;
    std::filesystem::path path;
    /// Then a link or a device at `path` is written through. Otherwise it is a failure.
    bool chosen_by_owner = false;
    bool appears_whole = false;
    /// The file at `path` stays, and is cut to length only at the end.
    bool written_over = false;
  };

  static Result<ArrivingFile> begin(const UserFiles& files, Place place, std::uint32_t mode);
  ArrivingFile(ArrivingFile&& other) noexcept;
  ArrivingFile& operator=(ArrivingFile&&) = delete;
  ~ArrivingFile();

  Result<> write(std::string_view bytes);
  /// Instead of any `write`. False if the file system cannot.
  bool reflink(const Descriptor& from);
  /// Puts it under its name, in place of any file that is there.
  Result<Descriptor> finish();
  /// For when the owner's rights cannot be had: dropping it then removes nothing.
  void leave_behind() { unfinished_name_.clear(); }

  [[nodiscard]] const std::string& path() const { return place_.path.native(); }
  /// Whether it is a file of the transfer's making, and not one that was written through.
  [[nodiscard]] bool is_new() const { return method_ != Method::through; }

 private:
  enum class Method : std::uint8_t { through, in_place, unnamed, renamed };

  explicit ArrivingFile(Place place) : place_(std::move(place)), name_(place_.path.filename()) {}

  Result<> open(const UserFiles& files);
  Result<> open_named(const UserFiles& files, Method method, const std::string& name);
  [[nodiscard]] Result<> check_replaceable() const;
  Result<> name_unnamed();
  Result<> rename_into_place();

  Place place_;
  std::string name_;
  Method method_ = Method::through;
  Descriptor file_;
  /// The name to remove if the file is dropped.
  std::string unfinished_name_;
};

}  // namespace kettle
