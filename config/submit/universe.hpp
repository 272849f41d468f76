#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kettle::submit {

/// HTCondor's values of `JobUniverse`. Containers run in the vanilla one.
enum class Universe : std::int64_t {
  vanilla = 5,
  scheduler = 7,
  mpi = 8,
  grid = 9,
  java = 10,
  parallel = 11,
  local = 12,
  vm = 13,
};

struct NamedUniverse {
  std::string_view name;
  Universe universe;
};

inline constexpr auto universes = std::to_array<NamedUniverse>({
    {"vanilla", Universe::vanilla},
    {"docker", Universe::vanilla},
    {"container", Universe::vanilla},
    {"scheduler", Universe::scheduler},
    {"mpi", Universe::mpi},
    {"grid", Universe::grid},
    {"java", Universe::java},
    {"parallel", Universe::parallel},
    {"local", Universe::local},
    {"vm", Universe::vm},
});

constexpr std::string_view name_of(Universe universe) {
  for (const NamedUniverse& each : universes) {
    if (each.universe == universe) return each.name;
  }
  return "unknown";
}

}  // namespace kettle::submit
