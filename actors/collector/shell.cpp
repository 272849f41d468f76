#include "runtime/actor/shell.hpp"

#include "actors/collector/collector.hpp"
#include "actors/shells.hpp"

namespace kettle {

void install_collector(caf::actor_system& system, PostOffice& office) {
  install<Collector, CollectorSetup>(system, office);
}

}  // namespace kettle
