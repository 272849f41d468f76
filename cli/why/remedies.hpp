#pragma once

#include "cli/why/conditions.hpp"

namespace kettle::cli {

/// A change to a job with which some machine would suit it.
struct Remedy {
  /// "lower request_memory to 4 GB"
  std::string text;
  classad::Ad edits;
  std::uint64_t machines = 0;
};

/// Eases the conditions at the positions `unmet` as little as it can, until one of `nearest` meets them.
/// Those machines meet all the others.
Remedy remedy_for(const classad::Ad& job, std::span<const Condition> conditions,
                  std::span<const std::size_t> unmet, std::vector<const classad::Ad*> nearest,
                  std::span<const Candidate> machines, UnixSeconds now);

/// `kettle qedit JOBS NAME EXPR...`, for a shell. `jobs` is quoted already.
std::string qedit_command(std::string_view jobs, const classad::Ad& edits);

}  // namespace kettle::cli
