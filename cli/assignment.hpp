#pragma once

#include <string_view>

namespace kettle::cli {

/// Whether a word on a command line is `KEY=VALUE`, and not a submit file such as `lr=0.1/job.sub`.
bool is_assignment(std::string_view word);

}  // namespace kettle::cli
