#include "actors/node/worker_survey.hpp"

#include <algorithm>

#include "actors/node/inventory.hpp"
#include "actors/node/premises.hpp"
#include "actors/node/tools.hpp"

namespace kettle {

std::uint64_t input_cache_bytes(const ExecuteConfig& config, const WorkerSurvey& survey) {
  return config.input_cache_bytes.value_or(static_cast<std::uint64_t>(survey.detected.disk_kib) * 1024 / 10);
}

Result<MachineSetup> machine_setup(const ExecuteConfig& config, const WorkerSurvey& survey) {
  MachineSetup setup = survey.base;
  auto tools = find_tools(config, survey.helpers, setup.description);
  if (!tools) return fail(tools.error());
  tools->job_socket = job_socket_in(setup.policy.sandboxes);
  setup.policy.tools = std::move(*tools);
  setup.policy.max_vacate_time = config.max_vacate_time;
  setup.policy.confinement = config.confinement;
  setup.policy.rules = config.policy;

  const Resources& detected = survey.detected;
  const auto cache_kib = static_cast<std::int64_t>(input_cache_bytes(config, survey) / 1024);
  setup.total.cpus = config.cpus.value_or(detected.cpus);
  setup.total.memory_mib = config.memory_mib.value_or(detected.memory_mib);
  setup.total.disk_kib = config.disk_kib.value_or(std::max<std::int64_t>(detected.disk_kib - cache_kib, 0));
  add_resources(config, setup.total, setup.description);
  setup.description.set("MemoryEnforced"_attr, config.confinement.enforce_memory.value);
  setup.description.update(config.attributes);
  return setup;
}

}  // namespace kettle
