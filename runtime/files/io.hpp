#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "messages/error.hpp"

namespace kettle {

/// Writes all of `bytes`, across short writes and signals. `what` names the file in an error.
Result<> write_all(int descriptor, std::string_view bytes, std::string_view what);

/// Reads to the end, and refuses more than `max_bytes`.
Result<std::string> read_all(int descriptor, std::size_t max_bytes, std::string_view what);

/// Reads `count` bytes from `offset`, or fewer where the file ends.
Result<std::string> read_at(int descriptor, std::uint64_t offset, std::size_t count, std::string_view what);

/// With the process's own rights: a node must not use it on a user's path.
Result<std::string> read_file(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace kettle
