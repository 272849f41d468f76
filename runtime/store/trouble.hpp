#pragma once

#include "messages/store_trouble.hpp"
#include "runtime/actor/context.hpp"

namespace kettle {

inline void announce(Context& context, const StoreTrouble& trouble) {
  context.send(Proxy<Protocol<ActorKind::scheduler, FromThisNode<StoreTrouble>>>{}, trouble);
  context.send(Proxy<Protocol<ActorKind::gateway, FromThisNode<StoreTrouble>>>{}, trouble);
  context.send(Proxy<Protocol<ActorKind::node, FromThisNode<StoreTrouble>>>{}, trouble);
}

}  // namespace kettle
