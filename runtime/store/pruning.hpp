#pragma once

#include <optional>

#include "messages/time.hpp"
#include "runtime/store/database.hpp"

namespace kettle {

/// Deletes a few milliseconds' worth of the history, events, clusters and tokens that are older than `keep`
/// seconds, within the caller's transaction. Gives the time when more will be due, unless nothing is left
/// that age alone can make so.
std::optional<UnixSeconds> prune_some(Database& database, UnixSeconds now, std::int64_t keep);

/// Those who read the stream are told that they have missed them.
void drop_events(Database& database, std::uint64_t through);

}  // namespace kettle
