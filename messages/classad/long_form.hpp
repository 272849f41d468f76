#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/classad/ad.hpp"

namespace kettle::classad {

/// A `Name = expression` line for each attribute, in alphabetical order.
std::string to_long_form(const Ad& ad);

/// The name as an expression has it: in single quotes, with escapes, unless it is a plain identifier.
std::string to_text(Name name);

/// Reads ads that blank lines or `***` banners separate. An error names the line.
Result<std::vector<Ad>> parse_long_form(std::string_view text);

}  // namespace kettle::classad
