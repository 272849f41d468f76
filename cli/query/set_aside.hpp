#pragma once

#include "messages/binding_limit.hpp"
#include "messages/set_aside.hpp"

namespace kettle::cli {

/// "elm is set aside until 12/25 13:17:40, since 3 jobs in a row failed there: it cannot make a sandbox ..."
BindingLimit limit_of(const SetAside& aside, const classad::Ad& machine);
/// One for everyone, or for each user whom the machine turns away. The slot needs `Machine` and `SetAside`.
std::vector<BindingLimit> set_aside_limits(const classad::Ad& machine);

}  // namespace kettle::cli
