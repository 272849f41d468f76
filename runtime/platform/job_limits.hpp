#pragma once

// Holding a job's processes to their share. The keeper links this, so errors are plain errno values.

#include <cstdint>
#include <span>
#include <string>
#include <tl/expected.hpp>

#include "runtime/files/descriptor.hpp"

namespace kettle::platform {

/// A cgroup v2 for one job, which is removed with this object.
class JobCgroup {
 public:
  /// Zero is no limit. The cap is in cores.
  struct Settings {
    std::uint32_t memory_mib = 0;
    std::uint32_t cpu_weight = 0;
    std::uint32_t cpu_cap = 0;
  };

  struct Counters {
    double user_seconds = 0;
    double system_seconds = 0;
    double throttled_seconds = 0;
    /// By its own limit, and not for the machine's lack of memory.
    bool was_killed_for_memory = false;
  };

  static tl::expected<JobCgroup, int> make(const char* parent, const Settings& settings);
  JobCgroup(JobCgroup&& other) noexcept = default;
  ~JobCgroup();

  /// Moves the caller in. It does not allocate.
  [[nodiscard]] bool enter() const;
  [[nodiscard]] Counters counters() const;

 private:
  JobCgroup(std::string path, Descriptor folder) : path_(std::move(path)), folder_(std::move(folder)) {}

  std::string path_;
  Descriptor folder_;
};

/// These act on the caller, and do not allocate. For the second, it must lead a new session.
bool pin_to(std::span<const std::uint32_t> cores);
void add_niceness(std::int32_t amount);

}  // namespace kettle::platform
