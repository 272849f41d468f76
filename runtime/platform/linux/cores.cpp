#include "runtime/platform/cores.hpp"

#include <sched.h>

#include <array>

namespace kettle::platform {

std::vector<std::uint32_t> own_cores() {
  // One cpu_set_t is too small for a kernel that is built for more than 1,024.
  std::array<cpu_set_t, 16> allowed{};
  ::sched_getaffinity(0, sizeof allowed, allowed.data());
  std::vector<std::uint32_t> cores;
  for (std::uint32_t core = 0; core < allowed.size() * CPU_SETSIZE; ++core) {
    if (CPU_ISSET_S(core, sizeof allowed, allowed.data())) cores.push_back(core);
  }
  return cores;
}

}  // namespace kettle::platform
