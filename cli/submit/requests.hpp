#pragma once

#include <vector>

#include "cli/framework/options.hpp"
#include "config/submit/reading/reader.hpp"

namespace kettle::cli {

/// What `kettle submit`'s command line asks for: one request for each submit file, or one for none.
Result<std::vector<submit::Request>> requests_from(const Arguments& arguments);

}  // namespace kettle::cli
