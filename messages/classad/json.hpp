#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/classad/ad.hpp"

namespace kettle::classad {

/// One object as `-json` lays it out, with no final newline. The tools put "[\n" before the first,
/// "\n,\n" between two and "\n]\n" after the last. What JSON has no type for is "\/Expr(TEXT)\/".
std::string to_json(const Ad& ad);

/// Reads an array of objects, or objects one after another.
Result<std::vector<Ad>> parse_json(std::string_view text);

}  // namespace kettle::classad
