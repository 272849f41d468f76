#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "messages/classad/ad.hpp"
#include "messages/time.hpp"

namespace kettle::classad {

/// What evaluations did, added up over all that are given it.
struct Trace {
  /// The result may differ another time: it read the clock or a random number.
  bool volatile_result = false;
  /// The work done, in units of about one operator.
  std::uint64_t steps = 0;
};

/// All that an expression can see besides its own ad.
struct Environment {
  UnixSeconds now = 0;
  const Ad* target = nullptr;
  Trace* trace = nullptr;
  /// Behind `random()`.
  std::uint64_t seed = 0;
};

/// An evaluation that passes its budget of work, depth or memory gives `error`.
Value evaluate(const Expr& expr, const Ad& my, const Environment& environment = {});
Value evaluate(Name name, const Ad& my, const Environment& environment = {});

std::optional<bool> boolean_of(Name name, const Ad& my, const Environment& environment = {});
std::optional<std::int64_t> integer_of(Name name, const Ad& my, const Environment& environment = {});
std::optional<double> real_of(Name name, const Ad& my, const Environment& environment = {});
std::optional<std::string> string_of(Name name, const Ad& my, const Environment& environment = {});

}  // namespace kettle::classad
