#include "actors/node/system_shell.hpp"

#include <algorithm>
#include <caf/io/middleman.hpp>
#include <thread>

#include "actors/shells.hpp"
#include "runtime/actor/shell.hpp"
#include "runtime/link/gateway_shell.hpp"

namespace kettle {
namespace {

caf::actor_system& start_caf() {
  // Never destroyed: the process ends with its threads still running.
  auto& config = *new caf::actor_system_config;
  config.load<caf::io::middleman>();
  // Work stealing, CAF's default, polls: it takes a fifth of a core at 50 messages a second.
  config.set("scheduler.policy", caf::atom("sharing"));
  config.set("scheduler.max-threads", std::clamp(std::thread::hardware_concurrency(), 2U, 8U));
  config.set("scheduler.max-throughput", 64);
  // So that one busy link does not keep the others waiting.
  config.set("middleman.max-consecutive-reads", 4);
  config.set("logger.verbosity", caf::atom("quiet"));
  return *new caf::actor_system(config);
}

}  // namespace

void start_actors(Assembly& parts, PostOffice& office) {
  caf::actor_system& system = start_caf();
  for (const auto install : {install_registrar, install_collector, install_negotiator, install_scheduler,
                             install_job, install_machine, install_slot, install_transfer}) {
    install(system, office);
  }
  spawn_gateway(system, office, parts.gateway);
  spawn_services(system, office, parts);
  spawn_shell(system, office, Proxy<NodeProtocol>{}.address(), std::make_shared<Node>(std::move(parts.node)));
}

}  // namespace kettle
