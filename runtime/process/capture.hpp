#pragma once

#include <string>
#include <vector>

#include "messages/error.hpp"
#include "messages/time.hpp"

namespace kettle {

/// Runs a program with this process's rights and environment, and gives what it printed. It blocks. A program
/// that fails, prints over a megabyte or outlasts the limit gives an error, and in the last two cases is
/// killed.
Result<std::string> output_of(std::vector<std::string> arguments, Duration limit);

}  // namespace kettle
