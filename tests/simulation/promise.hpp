#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace kettle::simulation {

/// It ends the run at the step where something that Kettle promises was found untrue.
struct BrokenPromise : std::logic_error {
  using std::logic_error::logic_error;
};

template <class... Arguments>
[[noreturn]] void broken(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw BrokenPromise(fmt::vformat(format, fmt::make_format_args(arguments...)));
}

}  // namespace kettle::simulation
