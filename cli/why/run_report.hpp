// What a job's present or last run was given and used, and what to make of that.
#pragma once

#include <string>
#include <vector>

#include "messages/classad/ad.hpp"
#include "messages/time.hpp"

namespace kettle {

struct RunFact {
  /// For JSON, and with the unit of `value`: "peak_memory_mb".
  std::string key;
  std::string label;
  /// Safe for a terminal, as are the verdicts.
  std::string text;
  classad::Value value;
};

struct RunReport {
  std::vector<RunFact> given;
  std::vector<RunFact> used;
  /// Plain sentences without a full stop, the weightiest first.
  std::vector<std::string> verdicts;
};

/// Empty for a job that has never run.
RunReport report_run(const classad::Ad& job, UnixSeconds now);

}  // namespace kettle
