#pragma once

#include <span>
#include <vector>

#include "messages/classad/ad.hpp"

namespace kettle::classad {

/// The attributes that evaluating something could read. Each list is sorted, with no name twice.
struct References {
  /// Looked up in the ad itself, whether or not it has them.
  std::vector<Name> own;
  /// Looked up in the other ad: `TARGET.x`, and a bare `x` that the ad itself lacks.
  std::vector<Name> target;
  /// It works names out as it goes, as `eval` of anything but a literal does, so it could read any.
  bool any = false;
};

/// What to do with a name that this process has seen in no ad.
enum class UnknownNames : std::uint8_t {
  /// For asking another process, or ads yet to come. Such names have limited room, past which `any` is set.
  listed,
  /// Enough for looking into the ads at hand, and it takes no room.
  left_out,
};

/// Follows references through `my`, however long the chain.
References references(const Expr& expr, const Ad& my, UnknownNames unknown = UnknownNames::listed);
/// The same, starting from these attributes, which are themselves in `own`.
References references(std::span<const Name> names, const Ad& my, UnknownNames unknown = UnknownNames::listed);

/// A parentless ad with these attributes and all that they could read of `ad`.
Ad project(const Ad& ad, std::span<const Name> names);

}  // namespace kettle::classad
