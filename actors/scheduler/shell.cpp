#include "runtime/actor/shell.hpp"

#include "actors/scheduler/scheduler.hpp"
#include "actors/shells.hpp"

namespace kettle {

void install_scheduler(caf::actor_system& system, PostOffice& office) {
  install<Scheduler, SchedulerSetup>(system, office);
}

}  // namespace kettle
