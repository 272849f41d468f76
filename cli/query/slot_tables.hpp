#pragma once

#include <memory>

#include "cli/query/printer.hpp"

namespace kettle::cli {

enum class SlotView { all, claimed, compact };

/// A table and then its summary by platform, or the summary alone. With no slots, it prints nothing.
std::unique_ptr<Printer> slot_table(SlotView view, bool summary_only);

}  // namespace kettle::cli
