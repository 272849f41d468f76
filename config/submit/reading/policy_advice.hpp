#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "config/submit/commands.hpp"
#include "config/submit/reading/draft.hpp"

namespace kettle::submit {

/// Why a policy command cannot work with this value, and the remedy. Nothing for any other command.
std::optional<std::string> policy_mistake(Draft& draft, const Command& command, std::string_view value,
                                          const MacroTable& macros);

}  // namespace kettle::submit
