#include "runtime/actor/shell.hpp"

#include "actors/negotiator/negotiator.hpp"
#include "actors/shells.hpp"

namespace kettle {

void install_negotiator(caf::actor_system& system, PostOffice& office) {
  install<Negotiator, NegotiatorSetup>(system, office);
}

}  // namespace kettle
