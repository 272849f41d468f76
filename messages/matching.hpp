#pragma once

// What it means for a job to fit a machine. The negotiator, the machine and the CLI must agree on it.

#include <cstdint>
#include <map>
#include <optional>

#include "messages/classad/evaluate.hpp"

namespace kettle {

struct Resources {
  std::int64_t cpus = 0;
  std::int64_t memory_mib = 0;
  std::int64_t disk_kib = 0;
  /// GPUs and whatever else a machine counts, by the name in its `CustomResources`. None has the amount 0.
  std::map<std::string, std::int64_t> others;
  bool operator==(const Resources&) const = default;
  Resources& operator+=(const Resources& other);
  Resources& operator-=(const Resources& other);
  KETTLE_FIELDS(cpus, memory_mib, disk_kib, others)
};

/// A slot's `Cpus`, `Memory` and `Disk`, and each that its `CustomResources` names.
Resources resources_of(const classad::Ad& slot);
void set_resources(classad::Ad& slot, const Resources& resources);

/// Sets `TotalSlotCpus` and its like.
void set_slot_size(classad::Ad& slot, const Resources& size);

/// What the job asks of this slot, before any rounding. Nothing if a request is not a number.
std::optional<Resources> request_of(const classad::Ad& job, const classad::Ad& slot,
                                    classad::Environment environment);

/// Whether each side's `Requirements` is true of the other.
bool accept_each_other(const classad::Ad& job, const classad::Ad& slot, classad::Environment environment);

/// How many of the slot's `AvailableGPUs` meet the job's `RequireGPUs`.
std::int64_t gpus_that_suit(const classad::Ad& job, const classad::Ad& slot,
                            classad::Environment environment);

/// The share of a partitionable slot that the job would get, if both sides agree and there is room.
std::optional<Resources> fit(const classad::Ad& job, const classad::Ad& slot,
                             const classad::Environment& environment);

/// A partitionable slot as it would be with nothing carved from it.
classad::Ad when_empty(classad::Ad slot);

}  // namespace kettle
