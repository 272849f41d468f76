#pragma once

#include <functional>

#include "cli/query/printer.hpp"

namespace kettle::cli {

/// Shows what `draw` gives its sink, and again whenever the queue changes, until the user interrupts it.
Result<> watch_queue(Client& client, Console& console, const std::function<Result<>(const TextSink&)>& draw);

}  // namespace kettle::cli
