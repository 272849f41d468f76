#include "runtime/actor/shell.hpp"

#include "actors/registrar/registrar.hpp"
#include "actors/shells.hpp"

namespace kettle {

void install_registrar(caf::actor_system& system, PostOffice& office) {
  install<Registrar, RegistrarSetup>(system, office);
}

}  // namespace kettle
