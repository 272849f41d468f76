#pragma once

#include <chrono>
#include <string>

namespace kettle::platform {

/// Up to `count` of the next bytes of a file, a pipe or a socket, which stay there to be read. It gives
/// nothing if none come within `patience`, or for anything else, such as a terminal.
std::string peek(int descriptor, std::size_t count, std::chrono::milliseconds patience);

}  // namespace kettle::platform
