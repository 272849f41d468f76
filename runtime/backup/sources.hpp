#pragma once

// A node's configuration and spool may be outside its home. It leaves links to them there, for backups.

#include <filesystem>

#include "runtime/client/home.hpp"

namespace kettle {

inline std::filesystem::path config_link(const Home& home) { return home.folder() / "config.link"; }
inline std::filesystem::path spool_link(const Home& home) { return home.folder() / "spool.link"; }

inline Result<> leave_link(const std::filesystem::path& link, const std::filesystem::path& target) {
  std::error_code problem;
  const std::filesystem::path whole = std::filesystem::absolute(target, problem);
  if (!problem) std::filesystem::remove(link, problem);
  if (!problem) std::filesystem::create_symlink(whole, link, problem);
  if (problem) return fail(system_error(link.native(), problem.value()));
  return {};
}

}  // namespace kettle
