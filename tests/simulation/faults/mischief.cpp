#include "tests/simulation/faults/mischief.hpp"

#include <fmt/core.h>

#include <array>

#include "messages/job.hpp"
#include "runtime/link/limits.hpp"

namespace kettle::simulation {
namespace {

using namespace std::chrono_literals;

/// As the node program allows.
constexpr Duration time_to_stop = 12s;

}  // namespace

void Mischief::plan(Duration storm) {
  const std::array<Fault, 19> all{{{"kill", &Mischief::kill},
                                   {"kill", &Mischief::kill},
                                   {"power cut", &Mischief::cut_power},
                                   {"stop", &Mischief::stop},
                                   {"freeze", &Mischief::freeze},
                                   {"suspension", &Mischief::suspend},
                                   {"isolation", &Mischief::isolate},
                                   {"partition of a pair", &Mischief::part_from_one},
                                   {"one-sided partition", &Mischief::mute},
                                   {"severed link", &Mischief::sever_link},
                                   {"severed link", &Mischief::sever_link},
                                   {"delay", &Mischief::slow_down},
                                   {"stalled store", &Mischief::stall_store},
                                   {"refusing store", &Mischief::fill_disk},
                                   {"stalled actors", &Mischief::stall_actors},
                                   {"full scratch", &Mischief::fill_scratch},
                                   {"drain", &Mischief::drain},
                                   {"change of lease", &Mischief::change_lease},
                                   {"wall clock jump", &Mischief::set_wall_clock}}};
  // A seed with few kinds of fault finds what a mixture of all would hide.
  for (std::uint64_t kinds = 1 + chance_.below(12); kinds > 0; --kinds)
    faults_.push_back(chance_.one_of(all));
  const Duration within_lease = std::min<Duration>(lease_ / 2, 1min);
  const Duration past_lease = std::min<Duration>(lease_ * 2, 3min);
  const std::vector<std::vector<Duration>> tempers{{20ms, 1s, 5s},
                                                   {20ms, 1s, 5s, 30s, within_lease, past_lease},
                                                   {1s, within_lease, past_lease, past_lease}};
  longest_times_ = chance_.one_of(tempers);

  static const std::array moments{
      &typeid(Submit),       &typeid(ActOnJobs),      &typeid(Commit),       &typeid(Committed),
      &typeid(Match),        &typeid(RequestClaim),   &typeid(ClaimGranted), &typeid(RunAttempt),
      &typeid(Launch),       &typeid(ProcessEnded),   &typeid(AttemptEnded), &typeid(AttemptOver),
      &typeid(FileChunk),    &typeid(SettleAttempts), &typeid(ReleaseClaim), &typeid(AttachMachine),
      &typeid(AdoptAttempt), &typeid(DetachSlot),     &typeid(StopAttempt),  &typeid(CheckpointOffered),
      &typeid(RenewLease),   &typeid(LinkOpened),     &typeid(LinkClosed)};
  for (std::uint64_t count = 2 + chance_.below(24); count > 0; --count) {
    chance_.after(chance_.up_to(storm), [this] {
      if (chance_.one_in(3)) return strike(chance_.one_of(pool_.nodes));
      // Each side holds the only copy of something between the end of an attempt and its settling.
      static const std::array handovers{&typeid(AttemptOver), &typeid(SettleAttempts)};
      ambushes_.push_back(
          {chance_.one_in(3) ? chance_.one_of(handovers) : chance_.one_of(moments), chance_.below(6)});
    });
  }
}

void Mischief::witness(SimulatedNode& node, const Letter& letter) {
  const std::type_info* type = &letter.message.type();
  if (type == &typeid(NodeStopped) && on_stopped_.contains(node.host))
    chance_.after({}, on_stopped_.extract(node.host).mapped());
  if (const auto* order = if_is<DrainSlot>(letter.message);
      order != nullptr && order->manner != DrainManner::peaceful)
    record_.downfall(node.host, std::max(mended_by_ - chance_.now().steady, Duration(1s)));
  std::erase_if(ambushes_, [&](Ambush& ambush) {
    if (ambush.letter != type || ambush.lets_pass-- > 0) return false;
    SimulatedNode& victim = chance_.one_in(4) ? chance_.one_of(pool_.nodes) : node;
    chance_.after(chance_.up_to(chance_.one_in(2) ? 30us : 15ms), [this, &victim] { strike(victim); });
    return true;
  });
}

Instant Mischief::relent() {
  has_relented_ = true;
  ambushes_.clear();
  return mended_by_;
}

void Mischief::strike(SimulatedNode& node) {
  const Fault& fault = chance_.one_of(faults_);
  const Duration time = 1us + chance_.up_to(chance_.one_of(longest_times_));
  if (has_relented_ || !(this->*fault.inflict)(node, time)) return;
  record_.count(fault.name);
  record_.say(node.host, fmt::format("FAULT {}, {} ms", fault.name, time / 1ms));
  record_.outage(node.host, time);
  mended_by_ = std::max(mended_by_, chance_.now().steady + time + time_to_stop);
  // Trouble seldom comes alone.
  if (chance_.one_in(4))
    chance_.after(chance_.up_to(time + 1s), [this] { strike(chance_.one_of(pool_.nodes)); });
}

bool Mischief::occupy(const SimulatedNode& node, Duration time) {
  Instant& until = occupied_until_[node.host];
  if (!node.process || until >= chance_.now().steady) return false;
  until = chance_.now().steady + time;
  return true;
}

void Mischief::restart_after(SimulatedNode& node, Duration time) {
  Pool::crash(node);
  record_.downfall(node.host, {});
  occupied_until_[node.host] = chance_.now().steady + time;
  chance_.after(time, [this, &node] { pool_.start(node); });
}

bool Mischief::kill(SimulatedNode& node, Duration time) {
  if (!occupy(node, time)) return false;
  restart_after(node, time);
  return true;
}

/// Nothing closes its links, and its monotonic clock starts again.
bool Mischief::cut_power(SimulatedNode& node, Duration time) {
  if (!occupy(node, time)) return false;
  for (Endpoint* end : node.sockets->remote_ends()) pool_.network.sever(*end);
  pool_.network.cut_off(node.host, time);
  record_.outage(node.host, time + link_limits::silence_time);
  restart_after(node, time);
  Clock& clock = pool_.clocks[node.host];
  clock.offset -= clock.read(chance_.now().steady).steady - Instant(5s);
  return true;
}

bool Mischief::stop(SimulatedNode& node, Duration time) {
  if (!occupy(node, time_to_stop + time)) return false;
  record_.downfall(node.host, time_to_stop);
  record_.outage(node.host, time_to_stop + time);
  const auto end = [this, &node, time, process = std::weak_ptr(node.process)] {
    if (!process.expired()) restart_after(node, time);
  };
  chance_.after(time_to_stop, on_stopped_[node.host] = end);
  node.process->post({{ActorKind::node}, {}, StopNode{chance_.one_in(3)}});
  return true;
}

bool Mischief::freeze(SimulatedNode& node, Duration time) {
  if (!occupy(node, time)) return false;
  node.process->freeze(time);
  return true;
}

bool Mischief::suspend(SimulatedNode& node, Duration time) {
  if (!occupy(node, time)) return false;
  node.process->suspend(time);
  node.launcher->suspend(time);
  pool_.network.cut_off(node.host, time);
  return true;
}

bool Mischief::isolate(SimulatedNode& node, Duration time) {
  pool_.network.cut_off(node.host, time);
  return true;
}

bool Mischief::part_from_one(SimulatedNode& node, Duration time) {
  const std::string& other = chance_.one_of(pool_.nodes).host;
  pool_.network.block(node.host, other, time);
  pool_.network.block(other, node.host, time);
  return other != node.host;
}

bool Mischief::mute(SimulatedNode& node, Duration time) {
  const bool outward = chance_.one_in(2);
  for (const SimulatedNode& other : pool_.nodes) {
    if (chance_.one_in(3)) continue;
    outward ? pool_.network.block(node.host, other.host, time)
            : pool_.network.block(other.host, node.host, time);
  }
  return true;
}

bool Mischief::sever_link(SimulatedNode& node, Duration /*time*/) {
  const auto ends = node.sockets ? node.sockets->remote_ends() : std::vector<Endpoint*>{};
  if (ends.empty()) return false;
  pool_.network.sever(*chance_.one_of(ends));
  record_.outage(node.host, link_limits::silence_time);
  return true;
}

bool Mischief::slow_down(SimulatedNode& node, Duration time) {
  pool_.network.slow_down(node.host, chance_.up_to(chance_.one_in(2) ? 100ms : 4s), time);
  return true;
}

bool Mischief::stall_store(SimulatedNode& node, Duration time) {
  if (node.process) node.process->stall(ActorKind::store, time);
  return node.process != nullptr;
}

bool Mischief::fill_disk(SimulatedNode& node, Duration time) {
  node.durable.refuses_until = chance_.now().steady + time;
  return true;
}

bool Mischief::stall_actors(SimulatedNode& node, Duration time) {
  static constexpr std::array kinds{ActorKind::gateway, ActorKind::negotiator, ActorKind::scheduler,
                                    ActorKind::job,     ActorKind::machine,    ActorKind::slot,
                                    ActorKind::disk,    ActorKind::launcher,   ActorKind::log_writer};
  const ActorKind kind = chance_.one_of(kinds);
  if (!node.process || node.process->count(kind) == 0) return false;
  node.process->stall(kind, time);
  record_.say(node.host, fmt::format("actors of kind {} stall", static_cast<int>(kind)));
  return true;
}

bool Mischief::fill_scratch(SimulatedNode& node, Duration time) {
  if (node.cpus == 0) return false;
  node.durable.scratch_is_full = true;
  chance_.after(time, [&node] { node.durable.scratch_is_full = false; });
  return true;
}

bool Mischief::drain(SimulatedNode& node, Duration /*time*/) {
  static constexpr std::array manners{DrainManner::peaceful, DrainManner::graceful, DrainManner::quick,
                                      DrainManner::fast};
  if (!node.ready || node.cpus == 0) return false;
  node.process->post({{ActorKind::machine}, {}, Drain{.manner = chance_.one_of(manners), .resumes = true}});
  return true;
}

/// It is never shorter than the one that the audit holds the pool to.
bool Mischief::change_lease(SimulatedNode& node, Duration /*time*/) {
  if (!node.ready || !has_any(node.roles, Roles::submit)) return false;
  node.process->post(
      {{ActorKind::scheduler}, {}, ReconfigureScheduler{lease_ * (chance_.one_in(2) ? 1 : 4), 2}});
  return true;
}

bool Mischief::set_wall_clock(SimulatedNode& node, Duration /*time*/) {
  const Duration most = chance_.one_in(2) ? Duration(10min) : 48h;
  pool_.clocks[node.host].wall_offset += chance_.up_to(2 * most) - most;
  return true;
}

}  // namespace kettle::simulation
