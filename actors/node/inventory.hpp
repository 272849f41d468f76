#pragma once

#include "actors/machine/devices.hpp"
#include "config/node_config.hpp"

namespace kettle {

/// Finds the machine's GPUs and the cores to pin jobs to, and adds its GPUs to
/// its `total` and `description`. It fails if a program that is given cannot be run.
Result<DeviceSetup> take_inventory(const ExecuteConfig& config, Resources& total, classad::Ad& description);

/// Adds the other resources that are configured, and describes them all.
void add_resources(const ExecuteConfig& config, Resources& total, classad::Ad& description);

}  // namespace kettle
