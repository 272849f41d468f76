#pragma once

#include <string>

#include "config/submit/reading/draft.hpp"
#include "config/submit/reading/lines.hpp"
#include "config/submit/reading/queue_line.hpp"

namespace kettle::submit {

/// Adds a statement's items to the description, and fills in what the statement says of them.
/// A list in parentheses goes on in `lines`.
void gather_items(Draft& draft, Place place, const QueueLine& line, Lines& lines, QueueStatement& statement);

/// What a command prints. It is split as `arguments` is, and no shell sees it.
std::string output_of(Host& host, std::string_view command, std::size_t max_bytes);

}  // namespace kettle::submit
