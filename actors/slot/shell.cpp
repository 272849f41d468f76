#include "runtime/actor/shell.hpp"

#include "actors/shells.hpp"
#include "actors/slot/slot.hpp"

namespace kettle {

void install_slot(caf::actor_system& system, PostOffice& office) { install<Slot, SlotSetup>(system, office); }

}  // namespace kettle
