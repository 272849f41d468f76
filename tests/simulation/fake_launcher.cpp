#include "tests/simulation/fake_launcher.hpp"

#include <cerrno>

#include "tests/simulation/promise.hpp"

namespace kettle::simulation {

using namespace std::chrono_literals;

FakeLauncher::~FakeLauncher() {
  for (const auto& [slot, process] : running_) processes_.running.erase(process.job);
}

void FakeLauncher::handle(Context& context, const Launch& launch) {
  if (context.now().steady >= launch.lease_ends)
    return context.reply(LaunchFailed{LaunchStep::keeper, ETIMEDOUT});
  const auto number = [&](std::size_t index) {
    return static_cast<Proc>(std::stoul(launch.spec.arguments.at(index)));
  };
  const JobId job{{number(1)}, number(2)};
  const Address& slot = context.origin().sender;
  const Instant now = timeline_.now().steady;
  const bool checkpoints = launch.spec.arguments.size() > 5 && processes_.checkpoints[job] < number(5);
  if (const auto [other, is_alone] = processes_.running.emplace(job, host_); !is_alone)
    broken("two copies of {} run at once, on {} and {}", to_string(job), other->second, host_);
  processes_.started.push_back(job);
  const Running process{job,
                        processes_.started.size(),
                        now,
                        now + std::chrono::milliseconds(number(3)),
                        clock_.when(launch.lease_ends),
                        checkpoints ? 85 : static_cast<std::int32_t>(number(4))};
  if (!running_.emplace(slot, process).second) broken("a slot of {} runs two jobs at once", host_);
  processes_.on_start(job, host_);
  if (processes_.on_launch) processes_.on_launch(job, host_, slot.instance, launch.spec);
  context.reply(ProcessStarted{});
  watch(slot);
}

void FakeLauncher::handle(Context& context, StopProcess stop) {
  const auto found = running_.find(context.origin().sender);
  if (found == running_.end()) return;
  found->second.stopped = true;
  found->second.ends =
      std::min(found->second.ends, timeline_.now().steady + std::min<Duration>(stop.grace, 20ms));
  watch(found->first);
}

void FakeLauncher::handle(Context& context, PauseProcess pause) {
  const auto found = running_.find(context.origin().sender);
  if (found == running_.end() || found->second.stopped) return;
  Running& process = found->second;
  const Instant now = timeline_.now().steady;
  if (pause.paused && !process.left) process.left = std::exchange(process.ends, Instant::max()) - now;
  if (!pause.paused && process.left) process.ends = now + *std::exchange(process.left, std::nullopt);
  context.reply(ProcessPaused{pause.paused, 1});
  watch(found->first);
}

void FakeLauncher::handle(Context& context, ExtendLease extension) {
  const auto found = running_.find(context.origin().sender);
  if (found == running_.end()) return;
  found->second.lease_ends = std::max(found->second.lease_ends, clock_.when(extension.lease_ends));
  watch(found->first);
}

void FakeLauncher::handle(Context& context, DismissKeeper /*dismiss*/) {
  if (running_.contains(context.origin().sender)) broken("a slot of {} closed while its job ran", host_);
}

void FakeLauncher::suspend(Duration time) {
  for (auto& [slot, process] : running_) {
    if (process.ends != Instant::max()) process.ends += time;
    watch(slot);
  }
}

void FakeLauncher::watch(const Address& slot) {
  const Running& process = running_.at(slot);
  timeline_.at(std::min(process.ends, process.lease_ends), [weak = weak_from_this(), slot] {
    if (const auto alive = weak.lock()) alive->end_if_due(slot);
  });
}

void FakeLauncher::end_if_due(const Address& slot) {
  const Instant now = timeline_.now().steady;
  const auto found = running_.find(slot);
  if (found == running_.end() || std::min(found->second.ends, found->second.lease_ends) > now) return;
  const Running process = running_.extract(found).mapped();
  const EndCause cause = process.stopped       ? EndCause::stopped
                         : process.ends <= now ? EndCause::by_itself
                                               : EndCause::lease_expired;
  const Usage usage{.wall_seconds = std::chrono::duration<double>(now - process.began).count(),
                    .system_seconds = static_cast<double>(process.serial) / 1e6};
  const ExitStatus exit =
      cause == EndCause::by_itself ? ExitStatus(ExitedWith{process.exit_code}) : KilledBy{15};
  if (cause == EndCause::by_itself && process.exit_code == 85) ++processes_.checkpoints[process.job];
  processes_.running.erase(process.job);
  const ProcessEnded ended{exit, usage, cause};
  if (processes_.on_end) processes_.on_end(process.job, ended);
  node_.post({slot, {{ActorKind::launcher}}, ended});
}

}  // namespace kettle::simulation
