#pragma once

// Holds one job against a pool's machines. Nothing here does I/O.

#include "cli/why/refusals.hpp"
#include "cli/why/remedies.hpp"

namespace kettle::cli {

/// How far a job gets.
enum class Standing : std::uint8_t {
  no_machines,
  /// No machine meets its conditions, even when empty.
  unsuited,
  /// All that do turn it away.
  refused,
  /// Some would take it, but have no room now.
  full,
  fits_now,
};

/// Of machines as they are when empty.
struct ConditionCount {
  std::string text;
  std::uint64_t alone = 0;
  /// With all the conditions before it.
  std::uint64_t cumulative = 0;
  /// No machine meets it, or it is in the smallest set that none meets together.
  bool is_culprit = false;
};

struct Cause {
  /// "request_cpus is 9, but the most that any machine has is 8"
  std::string text;
  /// "Cpus", if a request is at fault.
  std::string resource;
};

struct Analysis {
  Standing standing = Standing::no_machines;
  /// It is unsuited or refused, and neither time nor the machines' owners will change that.
  bool never_fits = false;
  /// Each counts some of the one before.
  std::uint64_t machines = 0;
  std::uint64_t suitable = 0;
  std::uint64_t willing = 0;
  std::uint64_t free_now = 0;
  std::vector<ConditionCount> conditions;
  /// At least one, unless it fits now.
  std::vector<Cause> causes;
  /// If it is unsuited: alternatives, the best first.
  std::vector<Remedy> remedies;
  /// By the suitable machines, the commonest first.
  std::vector<Refusal> refusals;
};

Analysis analyse(const classad::Ad& job, std::span<const Candidate> machines, UnixSeconds now);

/// The causes in one phrase.
std::string cause_text(const Analysis& analysis);

}  // namespace kettle::cli
