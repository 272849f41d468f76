#pragma once

// The files of /proc and cgroups, read and written with nothing that would make a keeper larger.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kettle::platform {

/// Empty if it cannot be read.
std::string read_text_at(int folder, const char* name);
/// It does not allocate.
bool write_text_at(int folder, const char* name, std::string_view text);

/// Takes the number that `text` begins with, after any blanks, off it.
std::optional<std::uint64_t> take_number(std::string_view& text);
/// The number after `key` on the line that begins with that, or 0.
std::uint64_t number_after(std::string_view text, std::string_view key);

}  // namespace kettle::platform
