#include "runtime/actor/shell.hpp"

#include "actors/machine/machine.hpp"
#include "actors/shells.hpp"

namespace kettle {

void install_machine(caf::actor_system& system, PostOffice& office) {
  install<Machine, MachineSetup>(system, office);
}

}  // namespace kettle
