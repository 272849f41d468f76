#pragma once

#include <memory>

#include "cli/query/printer.hpp"

namespace kettle::cli {

enum class SlotView { all, claimed, compact, gpus };

/// True of the slots with one of these names, or whose machine has one, with or without its domain.
std::string naming_constraint(const std::vector<std::string>& names);

/// A table and then its summary by platform, or the summary alone. With no slots, it prints nothing.
std::unique_ptr<Printer> slot_table(SlotView view, bool summary_only);

}  // namespace kettle::cli
