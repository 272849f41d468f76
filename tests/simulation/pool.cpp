#include "tests/simulation/pool.hpp"

#include <gtest/gtest.h>

#include "actors/collector/collector.hpp"
#include "actors/job/job.hpp"
#include "actors/node/node.hpp"
#include "actors/transfer/sender.hpp"
#include "runtime/log.hpp"
#include "tests/support/temporary_folder.hpp"

namespace kettle::simulation {
namespace {

using namespace std::chrono_literals;

/// Where the keys are kept, and the log that faults would otherwise fill the test's output with.
const testing::TemporaryFolder& scratch() {
  static const testing::TemporaryFolder folder;
  static const bool logging =
      log::open(folder / "log", {}, std::getenv("KETTLE_SIMULATION_LOG") != nullptr).has_value();
  EXPECT_TRUE(logging);
  return folder;
}

NodeSetup setup_for(const SimulatedNode& node, const GatewaySetup& gateway, const Now& now) {
  Recovered recovered = node.durable.recover();
  const auto unique = static_cast<std::uint64_t>(now.steady.time_since_epoch().count());
  const HostPort address{node.host, 9620};
  NodeSetup setup{
      .wanted_name = {node.host}, .invitation = node.invitation, .membership = recovered.membership};
  if (has_any(node.roles, Roles::manager)) {
    setup.manager = {{{},
                      gateway.identity.fingerprint(),
                      address,
                      std::to_string(unique),
                      recovered.invitations,
                      recovered.members},
                     {{}, gateway.identity.fingerprint(), {unique}}};
    setup.manager->negotiator.usage = recovered.usage;
  }
  if (has_any(node.roles, Roles::submit)) {
    setup.submit = {
        {},          node.host,       "X86_64",  "LINUX", {to_string(address), {gateway.ticket_key}},
        Pool::lease, recovered.queue, {"/spool"}};
    setup.transfer_queue = node.transfer_queue;
  }
  if (has_any(node.roles, Roles::execute)) {
    setup.execute = {{.sandboxes = "/scratch",
                      .file_system_domain = node.host,
                      .max_vacate_time = 10s,
                      .rules = node.rules},
                     {node.cpus, 16384, 1 << 30},
                     node.description,
                     {},
                     unique,
                     now.wall,
                     {},
                     node.readings};
  }
  if (node.adjust) node.adjust(setup);
  return setup;
}

void install_production_logic(Process& process) {
  process.install<Registrar, RegistrarSetup>();
  process.install<Collector, CollectorSetup>();
  process.install<Negotiator, NegotiatorSetup>();
  process.install<Scheduler, SchedulerSetup>();
  process.install<Job, JobSetup>();
  process.install<Machine, MachineSetup>();
  process.install<Slot, SlotSetup>();
  process.install<TransferQueue, TransferQueueSetup>();
  process.install<InputCache, InputCacheSetup>();
  process.install<FileSender, SenderSetup>();
  process.install<FileReceiver, ReceiverSetup>();
}

}  // namespace

Pool::Pool(std::uint64_t seed) : timeline(seed) {
  processes.on_start = [this](JobId job, const std::string& host) { check_start(job, host); };
}

Pool::~Pool() {
  for (SimulatedNode& node : nodes) crash(node);
}

SimulatedNode& Pool::add(const std::string& host, Roles roles, std::int64_t cpus,
                         std::string_view start_policy, std::function<void(NodeSetup&)> adjust) {
  SimulatedNode& node = nodes.emplace_back(SimulatedNode{host, roles, cpus});
  node.adjust = std::move(adjust);
  node.description.set("Arch"_attr, "X86_64");
  node.description.set("OpSys"_attr, "LINUX");
  node.description.set("HasSelfCheckpointTransfers"_attr, true);
  node.description.set("FileSystemDomain"_attr, host);
  node.rules.start.value = classad::parse(start_policy).value();
  if (!has_any(roles, Roles::manager)) {
    node.invitation = parse_invitation(call(nodes.front(), Invite{roles}, "root").value().invitation).value();
  }
  start(node);
  EXPECT_TRUE(timeline.run_until([&] { return node.ready; }, 10s)) << host << " did not come up";
  return node;
}

void Pool::start(SimulatedNode& node) {
  const GatewaySetup gateway{Identity::load_or_make(scratch() / node.host).value(), node.roles,
                             std::to_string(timeline.below(1'000'000))};
  Process& process = *(node.process = std::make_shared<Process>(timeline));
  node.durable.sandboxes.clear();
  node.sockets = std::make_unique<FakeSockets>(network, process, node.host, gateway);
  node.main_thread = std::make_shared<FakeHost>(FakeHost{[this, &node] {
    node.ready = true;
    network.listeners[node.host] = node.sockets.get();
  }});
  install_production_logic(process);
  process.add({ActorKind::host}, node.main_thread);
  process.add({ActorKind::store}, std::make_shared<FakeStore>(timeline, node.durable));
  process.add({ActorKind::archive}, std::make_shared<FakeArchive>(FakeArchive{node.durable}));
  process.add({ActorKind::log_writer}, std::make_shared<FakeLogWriter>());
  process.add({ActorKind::launcher}, std::make_shared<FakeLauncher>(processes, node.host));
  process.add({ActorKind::sensor},
              std::make_shared<FakeSensor>(FakeSensor{node.readings, node.times_sensed}));
  for (Instance disk; disk.value < disk_threads + janitor_threads; disk = disk.next()) {
    process.add({ActorKind::disk, {}, disk}, std::make_shared<FakeDisk>(node.durable));
  }
  process.add({ActorKind::node}, std::make_shared<Node>(setup_for(node, gateway, timeline.now())));
}

void Pool::crash(SimulatedNode& node) {
  node.ready = false;
  node.sockets.reset();
  node.process.reset();
}

void Pool::stop(SimulatedNode& node) {
  node.process->post({{ActorKind::node}, {}, StopNode{}});
  EXPECT_TRUE(timeline.run_until([&] { return node.main_thread->stopped; }, 12s))
      << node.host << " did not stop";
  crash(node);
}

Submit Pool::sweep(std::uint32_t count, Duration each, std::vector<SubmitCommand> more) {
  std::vector<SubmitCommand> commands{
      {"executable", "job.sh"},
      {"arguments", "$(Cluster) $(Process) " + std::to_string(each / 1ms) + " $(code:0) $(checkpoints:0)"},
      {"should_transfer_files", "YES"},
      {"output", "out.$(Cluster).$(Process)"}};
  commands.insert(commands.end(), more.begin(), more.end());
  return {std::to_string(++tokens_), {.directory = "/home", .statements = {{commands, {}, count}}}};
}

Result<std::any> Pool::call_any(SimulatedNode& node, const std::any& request, const std::string& user) {
  if (!node.ready) return fail(ErrorCode::unavailable, "the node is down");
  auto [near, far] = network.connect(node.host, node.host);
  const auto uid = user == "root" ? 0 : static_cast<std::uint32_t>(1000 + user.front());
  node.sockets->accept(std::move(far),
                       {.roles = uid == 0 ? Roles::user | Roles::admin : Roles::user, .account = {user, uid}},
                       true);

  FrameReader frames;
  std::optional<Result<std::any>> outcome;
  near->receive = [&](const std::optional<std::string>& bytes) {
    if (!bytes) outcome = fail(ErrorCode::unavailable, "the link was lost");
    frames.append(bytes.value_or(""));
    while (const auto frame = frames.next().value()) {
      if (const auto* error = std::any_cast<Error>(&frame->message)) {
        outcome = fail(*error);
      } else if (frame->header.request != RequestId{}) {
        outcome = Result<std::any>(tl::in_place, frame->message);
      }
    }
  };
  network.send(*near, pack_frame({}, Hello{}).value() + pack_frame({.request = {1}}, request).value());
  EXPECT_TRUE(timeline.run_until([&] { return outcome.has_value(); }, 60s))
      << request.type().name() << " hung";
  network.send(*near, std::nullopt);
  return outcome.value();
}

void Pool::check_start(JobId job, const std::string& host) const {
  for (const SimulatedNode& node : nodes) {
    if (node.host == host) {
      EXPECT_LE(
          std::ranges::count_if(processes.running, [&](const auto& entry) { return entry.second == host; }),
          node.cpus);
    }
    if (has_any(node.roles, Roles::submit)) {
      const auto stored = node.durable.queue.find(job);
      EXPECT_TRUE(stored != node.durable.queue.end() && stored->second.attempt_on == NodeName{host})
          << to_string(job) << " started on " << host << " with no attempt there committed";
    }
  }
}

}  // namespace kettle::simulation
