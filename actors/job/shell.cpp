#include "runtime/actor/shell.hpp"

#include "actors/job/job.hpp"
#include "actors/shells.hpp"

namespace kettle {

void install_job(caf::actor_system& system, PostOffice& office) { install<Job, JobSetup>(system, office); }

}  // namespace kettle
