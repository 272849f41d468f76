#include "tests/simulation/fake_launcher.hpp"

#include <gtest/gtest.h>

namespace kettle::simulation {

using namespace std::chrono_literals;

FakeLauncher::~FakeLauncher() {
  for (const auto& [slot, process] : running_) processes_.running.erase(process.job);
}

void FakeLauncher::handle(Context& context, const Launch& launch) {
  const auto number = [&](std::size_t index) {
    return static_cast<Proc>(std::stoul(launch.spec.arguments.at(index)));
  };
  const JobId job{{number(1)}, number(2)};
  const Instant now = context.now().steady;
  const bool checkpoints = launch.spec.arguments.size() > 5 && processes_.checkpoints[job] < number(5);
  const Running process{job, now, now + std::chrono::milliseconds(number(3)), launch.lease_ends,
                        checkpoints ? 85 : static_cast<std::int32_t>(number(4))};
  EXPECT_TRUE(running_.emplace(context.origin().sender, process).second) << "a slot runs two jobs";
  EXPECT_TRUE(processes_.running.emplace(job, host_).second)
      << "two copies of " << to_string(job) << " run at once";
  processes_.started.push_back(job);
  processes_.on_start(job, host_);
  context.reply(ProcessStarted{});
  wake(context);
}

void FakeLauncher::handle(Context& context, StopProcess stop) {
  const auto found = running_.find(context.origin().sender);
  if (found == running_.end()) return;
  found->second.stopped = true;
  found->second.ends =
      std::min(found->second.ends, context.now().steady + std::min<Duration>(stop.grace, 20ms));
  wake(context);
}

void FakeLauncher::handle(Context& context, PauseProcess pause) {
  const auto found = running_.find(context.origin().sender);
  if (found == running_.end() || found->second.stopped) return;
  Running& process = found->second;
  const Instant now = context.now().steady;
  if (pause.paused && !process.left) process.left = std::exchange(process.ends, Instant::max()) - now;
  if (!pause.paused && process.left) process.ends = now + *std::exchange(process.left, std::nullopt);
  context.reply(ProcessPaused{pause.paused, 1});
  wake(context);
}

void FakeLauncher::handle(Context& context, ExtendLease extension) {
  const auto found = running_.find(context.origin().sender);
  if (found != running_.end()) found->second.lease_ends = extension.lease_ends;
}

void FakeLauncher::handle(Context& context, DismissKeeper /*dismiss*/) {
  EXPECT_FALSE(running_.contains(context.origin().sender)) << "a slot closed while its job ran";
}

void FakeLauncher::wake(Context& context) {
  const Instant now = context.now().steady;
  std::erase_if(running_, [&](const auto& entry) {
    const Running& process = entry.second;
    if (const Instant ends = std::min(process.ends, process.lease_ends); ends > now) {
      context.wake_at(ends);
      return false;
    }
    const EndCause cause = process.stopped       ? EndCause::stopped
                           : process.ends <= now ? EndCause::by_itself
                                                 : EndCause::lease_expired;
    const Usage usage{std::chrono::duration<double>(now - process.began).count()};
    const ExitStatus exit =
        cause == EndCause::by_itself ? ExitStatus(ExitedWith{process.exit_code}) : KilledBy{15};
    if (cause == EndCause::by_itself && process.exit_code == 85) ++processes_.checkpoints[process.job];
    context.reply_to({entry.first}, ProcessEnded{exit, usage, cause});
    processes_.running.erase(process.job);
    return true;
  });
}

}  // namespace kettle::simulation
