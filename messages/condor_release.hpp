#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kettle {

/// The release of HTCondor whose languages and commands Kettle follows. Tools choose their flags by it.
inline constexpr std::array<std::int64_t, 3> condor_release = {25, 7, 2};
inline constexpr std::string_view condor_release_date = "2026-03-16";

}  // namespace kettle
