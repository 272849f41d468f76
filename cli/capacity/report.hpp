#pragma once

#include <string>

#include "cli/capacity/survey.hpp"

namespace kettle::cli::capacity {

/// Totals and histograms within 80 columns or, if the survey has jobs, totals and how many of each fit.
std::string to_text(const Survey& survey, bool unicode);

/// A row for each machine.
std::string to_csv(const Survey& survey);

std::string to_json(const Survey& survey);

}  // namespace kettle::cli::capacity
