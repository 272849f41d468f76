#pragma once

#include <filesystem>

#include "messages/error.hpp"

namespace kettle::platform {

/// The real path of the running program, whatever link it was called by.
Result<std::filesystem::path> own_program();

}  // namespace kettle::platform
