#include "runtime/platform/own_program.hpp"

namespace kettle::platform {

Result<std::filesystem::path> own_program() {
  constexpr const char* link = "/proc/self/exe";
  std::error_code problem;
  auto path = std::filesystem::canonical(link, problem);
  if (problem) return fail(system_error(link, problem.value()));
  return path;
}

}  // namespace kettle::platform
