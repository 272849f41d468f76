#pragma once

#include "cli/why/answer.hpp"

namespace kettle::cli {

/// What `condor_q -better-analyze` prints for up to `most_explained_at_once` jobs, laid out as HTCondor's is.
/// `client` is null for jobs from a file. `slots`, from a file, stand in for the pool's.
std::string better_analysis(std::span<const classad::Ad> jobs, Client* client,
                            std::optional<std::vector<classad::Ad>> slots);

}  // namespace kettle::cli
