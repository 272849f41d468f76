#pragma once

#include <map>
#include <vector>

#include "messages/ids.hpp"
#include "messages/matching.hpp"

namespace kettle {

/// The things of a machine that are told apart, and not just counted.
struct DeviceSetup {
  /// Each with its `Id`, and the properties that `require_gpus` reads.
  std::vector<classad::Ad> gpus;
  /// The cores that slots are pinned to. Empty unless they are.
  std::vector<std::uint32_t> cores;
};

/// Knows which slot has which GPU and which cores.
class Devices {
 public:
  explicit Devices(DeviceSetup setup);

  /// Picks them for a share that fits, and names them in the slot's ad: `AssignedGPUs` and `AssignedCores`.
  void take(ClaimId claim, const classad::Ad& job, const Resources& share, classad::Ad& slot);
  void give_back(ClaimId claim);
  /// Sets the partitionable slot's `AvailableGPUs`.
  void describe_free(classad::Ad& unclaimed) const;

 private:
  struct Holding {
    std::vector<std::size_t> gpus;
    std::vector<std::size_t> cores;
  };

  DeviceSetup setup_;
  std::vector<bool> gpu_taken_;
  /// A machine may advertise more cores than it has, and then slots share them.
  std::vector<std::uint32_t> core_users_;
  std::map<ClaimId, Holding> holdings_;
};

}  // namespace kettle
