#pragma once

#include "cli/why/pool_report.hpp"
#include "cli/why/survey.hpp"

namespace kettle::cli {

std::string to_json(const Survey& survey);
std::string to_json(const PoolReport& report);

}  // namespace kettle::cli
