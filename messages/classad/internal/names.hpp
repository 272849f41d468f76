#pragma once

// The name table's other ways in. Only messages/classad includes this.

#include "messages/classad/name.hpp"

namespace kettle::classad {

/// Names that are not those of an ad's own attributes have rooms of their own, so that filling one harms
/// nothing else.
enum class Room : std::uint8_t {
  /// Defined in a nested ad.
  nested,
  /// The same, in text that `eval` was given.
  evaluated,
  /// Defined nowhere, but `references` had to report them.
  reported,
};

/// As `Name::from_input`.
Result<Name> intern_in(Room room, std::string_view spelling);

/// Unlike `Name::find`, it does not try the lower case.
std::optional<Name> find_as_spelt(std::string_view spelling);

}  // namespace kettle::classad
