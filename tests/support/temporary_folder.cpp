#include "tests/support/temporary_folder.hpp"

#include <cstdlib>
#include <fstream>
#include <limits>
#include <stdexcept>

#include "runtime/files/io.hpp"

namespace kettle::testing {

namespace fs = std::filesystem;

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::canonical(fs::temp_directory_path()) / "kettle-test.XXXXXX";
  if (::mkdtemp(pattern.data()) == nullptr) throw std::runtime_error(system_error(pattern, errno).message);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::write(const fs::path& name, std::string_view text) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << text;
  if (text.starts_with("#!")) fs::permissions(file, static_cast<fs::perms>(0755));
  return file;
}

std::string TemporaryFolder::read(const fs::path& name) const {
  auto text = read_file(path_ / name, std::numeric_limits<std::size_t>::max());
  if (!text) throw std::runtime_error(text.error().message);
  return *text;
}

}  // namespace kettle::testing
