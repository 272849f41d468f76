#pragma once

#include "actors/slot/toolset.hpp"
#include "config/node_config.hpp"

namespace kettle {

/// Finds what the machine has for running jobs, and adds to its `description` what it can therefore do.
/// `helpers` is the folder of Kettle's own helper programs. It fails if a program that is given cannot be
/// run.
Result<Toolset> find_tools(const ExecuteConfig& config, const std::filesystem::path& helpers,
                           classad::Ad& description);

}  // namespace kettle
