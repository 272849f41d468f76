#pragma once

// The small text files in which Linux describes itself. Any of them may be missing.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "messages/classad/ad.hpp"

namespace kettle::platform {

/// Empty if the file cannot be read.
std::string read_system_file(const std::filesystem::path& path);

/// The pieces between separators, without those that are empty.
std::vector<std::string_view> fields_of(std::string_view text, char separator);

/// The rest of the first line that begins with `key`, trimmed.
std::string_view value_after(std::string_view text, std::string_view key);

std::optional<std::int64_t> leading_number(std::string_view text);

struct Limits {
  std::optional<std::int64_t> cpus;
  std::optional<std::int64_t> memory_bytes;
  bool operator==(const Limits&) const = default;
};

/// The tightest limits on this process's cgroups and those above them. `root` has `proc` and `sys` in it.
Limits cgroup_limits(const std::filesystem::path& root);

/// The tightest quota on those cgroups, in cores, or 0 if there is none.
double cgroup_cpu_quota(const std::filesystem::path& root);

struct OwnCgroup {
  std::filesystem::path folder;
  /// Whether it is the root of this process's cgroup namespace.
  bool is_top = false;
};

/// In version 2.
std::optional<OwnCgroup> own_cgroup(const std::filesystem::path& root);

/// `OpSysAndVer` and its relatives, from the text of `/etc/os-release`.
classad::Ad describe_distribution(std::string_view os_release);

/// `Microarch`, `has_avx2` and their relatives, from the text of `/proc/cpuinfo`.
classad::Ad describe_processor(std::string_view cpuinfo);

}  // namespace kettle::platform
