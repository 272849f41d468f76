#pragma once

#include "actors/node/assembly.hpp"
#include "runtime/actor/post_office.hpp"

namespace kettle {

/// Starts CAF for the life of the process, and on it the gateway, the services that the node's roles need,
/// and the node actor, which starts the rest.
void start_actors(Assembly& parts, PostOffice& office);

}  // namespace kettle
