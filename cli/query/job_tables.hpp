#pragma once

#include <memory>

#include "cli/query/printer.hpp"
#include "cli/why/short_reasons.hpp"

namespace kettle::cli {

/// The tables that have a row for each job.
enum class JobView { all, running, held, idle, history };

/// If there are any `reasons`, they get a last column.
std::unique_ptr<Printer> job_table(JobView view, ShortReasons reasons = {});

}  // namespace kettle::cli
