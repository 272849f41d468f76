// How a machine's ad says that it takes no jobs for now, because job after job has failed through its fault.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "messages/classad/ad.hpp"
#include "messages/time.hpp"

namespace kettle {

/// How many failures in a row set a machine aside.
inline constexpr std::int64_t failures_to_set_aside = 3;

struct SetAside {
  /// Whose jobs it turns away. Empty for everyone's.
  std::string user;
  /// In a row.
  std::int64_t failures = 0;
  std::string last_error;
  /// Absent while it tries one job.
  std::optional<UnixSeconds> until;

  [[nodiscard]] bool covers(std::string_view owner) const { return user.empty() || user == owner; }
};

/// These write and read the partitionable slot's `SetAside`, which it lacks while all is well.
void describe_set_aside(classad::Ad& slot, std::span<const SetAside> all);
std::vector<SetAside> set_aside_of(const classad::Ad& slot);

}  // namespace kettle
