#pragma once

#include <msgpack/object_fwd.hpp>
#include <string>

#include "messages/classad/ad.hpp"

namespace kettle::classad {

/// Appends the ad, with what it inherits, as a msgpack map. Constants, lists and ads of them included, are
/// msgpack's own, and `undefined` is nil. Any other expression is extension type 1, which holds its text in
/// the new syntax.
void pack(const Ad& ad, std::string& out);

Result<Ad> unpack(const msgpack::object& packed);

}  // namespace kettle::classad
