#pragma once

#include <memory>

#include "cli/query/printer.hpp"

namespace kettle::cli {

/// The tables that have a row for each job.
enum class JobView { all, running, held, idle, history };

std::unique_ptr<Printer> job_table(JobView view);

}  // namespace kettle::cli
