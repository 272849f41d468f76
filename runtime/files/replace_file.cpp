#include "runtime/files/replace_file.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstdio>

#include "runtime/files/descriptor.hpp"
#include "runtime/files/io.hpp"

namespace kettle {

Result<> replace_file(const std::filesystem::path& path, std::string_view bytes, mode_t mode) {
  const std::string draft = path.native() + ".new";
  const Descriptor file{::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, mode)};
  if (!file) return fail(system_error(draft, errno));
  if (auto written = write_all(file.get(), bytes, draft); !written) return written;
  if (::fsync(file.get()) != 0 || std::rename(draft.c_str(), path.c_str()) != 0)
    return fail(system_error(path.native(), errno));
  return {};
}

}  // namespace kettle
