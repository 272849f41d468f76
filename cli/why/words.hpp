#pragma once

// How explanations spell things.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace kettle::cli {

/// "1 machine", "2 machines"
std::string counted(std::uint64_t count, std::string_view noun);
std::string joined(std::span<const std::string> parts, std::string_view separator);
/// As one word for `sh`, in single quotes if it needs them.
std::string shell_word(std::string_view text);

/// "request_memory" of "Memory".
std::string request_command(std::string_view resource);
/// "4 GB" of memory or disk, in the unit of their attributes. Anything else is a count.
std::string amount_text(std::string_view resource, std::int64_t amount);

}  // namespace kettle::cli
