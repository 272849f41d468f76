#pragma once

#include <cstdint>
#include <vector>

namespace kettle::platform {

/// The numbers of the cores that this process may run on.
std::vector<std::uint32_t> own_cores();

}  // namespace kettle::platform
