#pragma once

#include <optional>

#include "messages/classad/ad.hpp"

namespace kettle {

/// For a job that ran out of memory on this slot: the changes with which it asks for more, as
/// `retry_request_memory` and its relatives say. Nothing if they have no more to give than the slot had.
std::optional<classad::Ad> ask_for_more_memory(const classad::Ad& job, const classad::Ad& slot);

}  // namespace kettle
