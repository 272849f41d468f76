#pragma once

#include <span>
#include <string>

#include "cli/framework/verb.hpp"

namespace kettle::cli {

/// What `kettle --help` prints.
std::string overview(std::span<const Verb> verbs);

/// What `kettle VERB --help` prints. `program` is the command as it was called.
std::string help_text(const Verb& verb, std::string_view program);

/// The verb's section of the reference page.
std::string help_markdown(const Verb& verb);

}  // namespace kettle::cli
