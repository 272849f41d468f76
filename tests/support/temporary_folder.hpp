#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kettle::testing {

/// A new folder that goes, with all that is in it, at the end of the test.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

  /// Makes the folders above the file too. A text that begins "#!" is made executable.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view text) const;
  /// Throws if there is no such file.
  [[nodiscard]] std::string read(const std::filesystem::path& name) const;

 private:
  std::filesystem::path path_;
};

}  // namespace kettle::testing
