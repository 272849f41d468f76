#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "messages/fields.hpp"

namespace kettle {

/// A value that cannot be mistaken for another kind of id. It packs as the bare value.
template <class Tag, class Value = std::uint64_t>
struct Id {
  Value value{};
  auto operator<=>(const Id&) const = default;
  [[nodiscard]] Id next() const { return {value + 1}; }
};

using ClusterId = Id<struct ClusterTag, std::uint32_t>;
/// Counts a job's attempts, from 1.
using AttemptNumber = Id<struct AttemptTag, std::uint32_t>;
/// A position in a scheduler's stream of events, from 1.
using EventNumber = Id<struct EventTag>;
/// A class of like jobs, within one scheduler.
using ClassId = Id<struct ClassTag>;
/// Given out by the negotiator with a match, and kept by the claim that comes of it.
using ClaimId = Id<struct ClaimTag>;
/// Unique in a pool: the manager settles it when a node first joins.
using NodeName = Id<struct NodeTag, std::string>;
/// The SHA-256 of a node's certificate, in hexadecimal.
using Fingerprint = Id<struct FingerprintTag, std::string>;

/// A job's index in its cluster. It is a plain number because ranges count with it.
using Proc = std::uint32_t;

struct JobId {
  ClusterId cluster;
  Proc proc = 0;
  auto operator<=>(const JobId&) const = default;
  KETTLE_FIELDS(cluster, proc)
};

/// Consecutive jobs of one cluster, both ends included.
struct JobRange {
  ClusterId cluster;
  Proc first = 0;
  Proc last = 0;
  auto operator<=>(const JobRange&) const = default;
  [[nodiscard]] std::uint32_t size() const { return last - first + 1; }
  [[nodiscard]] JobId front() const { return {cluster, first}; }
  static JobRange of(JobId job) { return {job.cluster, job.proc, job.proc}; }
  KETTLE_FIELDS(cluster, first, last)
};

/// "12.3"
inline std::string to_string(JobId job) {
  return std::to_string(job.cluster.value) + "." + std::to_string(job.proc);
}

}  // namespace kettle
