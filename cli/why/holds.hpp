#pragma once

#include <string>
#include <vector>

#include "messages/classad/ad.hpp"
#include "messages/time.hpp"

namespace kettle::cli {

struct Advice {
  std::string text;
  /// A line for a shell, or empty.
  std::string command;
};

/// "out of memory", for a `HoldReasonCode`.
std::string hold_cause(std::int64_t code);

/// How to mend a held job. `jobs` names it and its like to `kettle release`, and is quoted already.
std::vector<Advice> advice_on_hold(const classad::Ad& job, std::string_view jobs, UnixSeconds now);

}  // namespace kettle::cli
