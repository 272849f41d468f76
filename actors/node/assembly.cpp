#include "actors/node/assembly.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "actors/node/confinement.hpp"
#include "actors/node/inventory.hpp"
#include "actors/node/premises.hpp"
#include "actors/node/tools.hpp"
#include "runtime/link/tcp.hpp"
#include "runtime/platform/host.hpp"
#include "runtime/platform/own_program.hpp"
#include "runtime/platform/unix_socket.hpp"
#include "runtime/process/leftovers.hpp"
#include "runtime/store/recovery.hpp"
#include "runtime/store/schema.hpp"

namespace kettle {
namespace {

constexpr std::size_t key_bytes = 32;

/// Ids that must not repeat across restarts count up from this, and more slowly than it does.
std::uint64_t microseconds_now() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(
      std::chrono::duration_cast<std::chrono::microseconds>(since_epoch).count());
}

/// Where others reach this node. The host is empty if it listens on every interface.
HostPort public_address(const NodeConfig& config, const Descriptor& socket) {
  const HostPort bound = local_address(socket.get());
  const bool on_all = bound.host == "0.0.0.0" || bound.host == "::";
  return config.public_address.value_or(HostPort{on_all ? "" : config.listen.value().host, bound.port});
}

Account own_account() { return {.uid = ::geteuid(), .gid = ::getegid()}; }

Result<MachineSetup> machine_setup(const ExecuteConfig& config, const platform::HostFacts& host,
                                   const Resources& detected, const std::filesystem::path& sandboxes,
                                   const std::filesystem::path& helpers) {
  classad::Ad description = platform::describe_system();
  auto tools = find_tools(config, helpers, description);
  if (!tools) return fail(tools.error());
  tools->job_socket = job_socket_in(sandboxes);
  description.set("FileSystemDomain"_attr, host.file_system_domain);
  description.set("DetectedCpus"_attr, detected.cpus);
  description.set("DetectedMemory"_attr, detected.memory_mib);
  Resources total{config.cpus.value_or(detected.cpus), config.memory_mib.value_or(detected.memory_mib),
                  config.disk_kib.value_or(detected.disk_kib)};
  auto devices = take_inventory(config, total, description);
  if (!devices) return fail(devices.error());
  description.update(config.attributes);
  const std::uint64_t now = microseconds_now();
  return MachineSetup{.policy = {.sandboxes = sandboxes,
                                 .file_system_domain = host.file_system_domain,
                                 .node_account = own_account(),
                                 .first_slot_uid = config.first_slot_uid,
                                 .max_vacate_time = config.max_vacate_time,
                                 .tools = std::move(*tools),
                                 .confinement = config.confinement,
                                 .rules = config.policy},
                      .total = std::move(total),
                      .description = std::move(description),
                      .last_session = now,
                      .started_at = static_cast<UnixSeconds>(now / 1'000'000),
                      .devices = std::move(*devices)};
}

/// Whom the node serves is decided by the credentials of each connection.
Result<Descriptor> listen_to_all(const std::filesystem::path& path) {
  auto socket = platform::listen_unix(path);
  if (socket) ::chmod(path.c_str(), 0666);
  return socket;
}

TransferQueueSetup transfer_queue_setup(const SubmitConfig& config) {
  TransferQueueSetup setup{.max_transfers = config.max_transfers.value,
                           .max_transfers_set_at = config.max_transfers.set_at};
  if (config.transfer_bandwidth) {
    setup.bytes_per_second = config.transfer_bandwidth->value;
    setup.bandwidth_set_at = config.transfer_bandwidth->set_at;
  }
  return setup;
}

Result<> open_sockets(Assembly& parts, const Home& home, const NodeConfig& config) {
  if (config.listen) {
    auto socket = listen_for_nodes(home, *config.listen);
    if (!socket) return fail(socket.error());
    parts.node_socket = std::move(*socket);
  }
  return listen_to_all(home.socket()).map([&](Descriptor socket) { parts.user_socket = std::move(socket); });
}

Result<> add_execute_role(Assembly& parts, const Home& home, const NodeConfig& config,
                          const platform::HostFacts& host) {
  const auto sandboxes = prepare_sandboxes(home, config.execute, parts.gateway.identity.fingerprint());
  if (!sandboxes) return fail(sandboxes.error());
  const auto program = platform::own_program();
  if (!program) return fail(program.error());
  const auto keeper = program->parent_path() / "kettle-keeper";
  if (::access(keeper.c_str(), X_OK) != 0) return fail(system_error(keeper.native(), errno));
  parts.launcher = {keeper, home.keepers_lock()};
  auto job_socket = listen_to_all(job_socket_in(*sandboxes));
  if (!job_socket) return fail(job_socket.error());
  parts.job_socket = std::move(*job_socket);
  Resources detected = platform::detect_resources(*sandboxes);
  const auto tenth_of_disk = static_cast<std::uint64_t>(detected.disk_kib) * 1024 / 10;
  parts.node.input_cache = {input_cache_in(*sandboxes),
                            config.execute.input_cache_bytes.value_or(tenth_of_disk)};
  detected.disk_kib -=
      std::min(detected.disk_kib, static_cast<std::int64_t>(parts.node.input_cache.max_bytes / 1024));
  auto machine = machine_setup(config.execute, host, detected, *sandboxes, program->parent_path());
  if (!machine) return fail(machine.error());
  prepare_confinement(config.execute.confinement, *parts.launcher, machine->description);
  machine->readings =
      parts.sensor.emplace(home.folder() / "activity").read({Instant::clock::now(), machine->started_at}, {});
  const Resources& total = parts.node.execute.emplace(std::move(*machine)).total;
  parts.description += fmt::format("; {} cpus, {} MB", total.cpus, total.memory_mib);
  return {};
}

}  // namespace

Result<Assembly> assemble(const Home& home, const NodeFlags& flags, const NodeConfig& config) {
  auto store = open_store(home.store());
  if (!store) return fail(store.error());
  auto recovered = recover(*store);
  if (!recovered) return fail(recovered.error());
  auto plan = plan_node(flags, config, recovered->membership);
  if (!plan && flags.config)
    return fail(plan.error().code, flags.config->native() + ": " + plan.error().message);
  if (!plan) return fail(plan.error());
  auto identity = Identity::load_or_make(home.identity());
  if (!identity) return fail(identity.error());
  platform::HostFacts host = platform::host_facts();
  host.file_system_domain = config.file_system_domain.value_or(host.file_system_domain);

  Assembly parts{.store = std::move(*store),
                 .gateway = {*identity, plan->roles, random_bytes(key_bytes)},
                 .node = {.wanted_name = {config.name.value_or(host.name)},
                          .invitation = std::move(plan->invitation),
                          .membership = std::move(recovered->membership)},
                 .description = to_string(plan->roles)};
  // This comes first, since the scheduler takes it that the last run's processes have gone.
  const auto cleared = has_any(plan->roles, Roles::execute)
                           ? add_execute_role(parts, home, config, host)
                           : end_leftover_processes(home.keepers_lock(), home.sandboxes());
  if (!cleared) return fail(cleared.error());
  if (auto opened = open_sockets(parts, home, config); !opened) return fail(opened.error());
  std::optional<HostPort> address;
  if (config.listen) {
    address = public_address(config, parts.node_socket);
    parts.description += "; listening on " + to_string(local_address(parts.node_socket.get()));
  }

  if (!has_any(plan->roles, Roles::submit) && !recovered->queue.clusters.empty()) {
    parts.description += "; the jobs queued in this home wait until it has the submit role again";
  }
  if (has_any(plan->roles, Roles::submit)) {
    auto archive = open_store_for_reading(home.store());
    if (!archive) return fail(archive.error());
    parts.archive = std::move(*archive);
    auto spool = prepare_spool(home, config.submit, identity->fingerprint(), recovered->queue);
    if (!spool) return fail(spool.error());
    parts.node.transfer_queue = transfer_queue_setup(config.submit);
    parts.node.submit = {.file_system_domain = host.file_system_domain,
                         .arch = host.arch,
                         .opsys = host.opsys,
                         .registration = {address ? to_string(*address) : "", {parts.gateway.ticket_key}},
                         .lease = config.submit.lease,
                         .recovered = std::move(recovered->queue),
                         .spool = {std::move(*spool), own_account()}};
  }
  if (has_any(plan->roles, Roles::manager)) {
    if (address && address->host.empty()) address->host = host.name;
    parts.node.manager = {{.fingerprint = identity->fingerprint(),
                           .address = address,
                           .seed = random_bytes(key_bytes),
                           .invitations = std::move(recovered->invitations),
                           .members = std::move(recovered->members)},
                          {.fingerprint = identity->fingerprint(),
                           .last_claim = {microseconds_now()},
                           .fair_share = config.fair_share,
                           .usage = std::move(recovered->usage)}};
  }
  return parts;
}

}  // namespace kettle
