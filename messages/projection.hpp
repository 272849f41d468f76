#pragma once

#include <optional>
#include <string>
#include <vector>

namespace kettle {

/// The attributes wanted, to which the node adds those that they refer to. Absent, it means all.
using Projection = std::optional<std::vector<std::string>>;

}  // namespace kettle
