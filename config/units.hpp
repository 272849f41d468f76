#pragma once

#include <cstdint>
#include <string_view>

#include "messages/error.hpp"
#include "messages/time.hpp"

namespace kettle {

/// The bytes in "16G", "16GiB", "1.5 TB" or a bare number of MB. As in HTCondor, each unit is 1,024 of the
/// one before, however it is spelt.
Result<std::int64_t> parse_size(std::string_view text);

/// "500ms", "30s", "2m", "1.5h", "7d" or a bare number of seconds.
Result<Duration> parse_duration(std::string_view text);

}  // namespace kettle
