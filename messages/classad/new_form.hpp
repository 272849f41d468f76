#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/classad/ad.hpp"

namespace kettle::classad {

/// `[ Name = expression; ... ]` in the new syntax and alphabetical order, on one line with no newline.
std::string to_new_form(const Ad& ad);

/// Reads such ads one after another, or as a list in braces. An error names the line.
Result<std::vector<Ad>> parse_new_form(std::string_view text);

}  // namespace kettle::classad
