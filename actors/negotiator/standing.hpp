#pragma once

// Who deserves the next slot. Between groups it is the one that holds the least for its quota, and within a
// group the submitter who holds the least for their priority.

#include "actors/negotiator/records.hpp"

namespace kettle::negotiation {

/// A submitter, as they would stand with this much more.
struct Standing {
  const Submitter* submitter = nullptr;
  double more_cost = 0;
  double more_cores = 0;
};

/// The submitter of a claim, once it has gone.
[[nodiscard]] Standing without(const Charge& charge);

/// The first level at which two submitters' groups differ, if they do.
[[nodiscard]] std::optional<std::size_t> parting_level(const Submitter& left, const Submitter& right);

/// A strict order, the most deserving first.
[[nodiscard]] bool precedes(const accounting::Quotas& quotas, const Submitter& left, const Submitter& right);

enum class Lead : std::uint8_t {
  none,
  /// Too small to move a slot for, except that one who has nothing must get a turn.
  slight,
  clear,
};

[[nodiscard]] Lead lead_of(const accounting::Quotas& quotas, const Standing& waiting, const Standing& holder);

}  // namespace kettle::negotiation
