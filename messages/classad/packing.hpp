#pragma once

#include <msgpack/object_fwd.hpp>
#include <string>

#include "messages/classad/ad.hpp"

namespace kettle::classad {

/// Appends the ad, with what it inherits, as a msgpack map. Booleans, numbers, strings and `undefined` (nil)
/// are msgpack's own. Any other expression is extension type 1, which holds its text in the new syntax.
void pack(const Ad& ad, std::string& out);

Result<Ad> unpack(const msgpack::object& packed);

}  // namespace kettle::classad
