#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>

#include "messages/error.hpp"

namespace kettle {

/// A crash leaves the old file or the new. It has the process's own rights, as `read_file` has.
Result<> replace_file(const std::filesystem::path& path, std::string_view bytes, mode_t mode);

}  // namespace kettle
