#include "runtime/process/keeper/thread_watch.hpp"

#include <algorithm>
#include <utility>

namespace kettle::keeper {
namespace {

using platform::ThreadUsage;

constexpr std::size_t max_shapes = 64;

double demand_of(const ThreadUsage& thread) { return thread.running_seconds + thread.waiting_seconds; }

}  // namespace

ThreadUsage ThreadWatch::since_last_look(const ThreadUsage& thread) const {
  const auto before = std::ranges::lower_bound(last_, thread.id, {}, &ThreadUsage::id);
  if (before == last_.end() || before->id != thread.id) return thread;
  return {thread.id, std::max(0.0, thread.running_seconds - before->running_seconds),
          std::max(0.0, thread.waiting_seconds - before->waiting_seconds)};
}

void ThreadWatch::take(std::vector<ThreadUsage> threads, double cpu_seconds, double watched_seconds,
                       Observed& seen) {
  const double interval = watched_seconds - std::exchange(seen.watched_seconds, watched_seconds);
  std::vector<pid_t> all;
  std::vector<pid_t> busy;
  double demand = 0;
  for (const ThreadUsage& thread : threads) {
    const ThreadUsage recent = since_last_look(thread);
    running_seconds_ += recent.running_seconds;
    seen.cpu_wait_seconds += recent.waiting_seconds;
    demand += demand_of(recent);
    all.push_back(thread.id);
    if (demand_of(recent) > interval / 2) busy.push_back(thread.id);
  }
  std::ranges::sort(threads, {}, &ThreadUsage::id);
  last_ = std::move(threads);
  seen.peak_threads = std::max(seen.peak_threads, static_cast<std::uint32_t>(all.size()));
  // Processes that came and went between looks took their waits with them.
  const double unseen = cpu_seconds - running_seconds_;
  seen.knows_cpu_wait = running_seconds_ > 0 && unseen <= std::max(running_seconds_, watched_seconds / 50);
  if (all.empty()) return;

  // A shell that only waits may be allowed on more cores than the program that it started.
  const std::vector<pid_t>& telling = busy.empty() ? all : busy;
  const Shape shape{static_cast<std::uint32_t>(busy.size()), platform::cores_open_to(telling),
                    platform::nice_of(telling.back()).value_or(seen.nice)};
  const auto by_weight = [](const auto& entry) { return entry.second; };
  if (shapes_.size() == max_shapes) shapes_.erase(std::ranges::min_element(shapes_, {}, by_weight));
  shapes_[shape] += demand;
  std::tie(seen.busy_threads, seen.usable_cores, seen.nice) =
      std::ranges::max_element(shapes_, {}, by_weight)->first;
}

}  // namespace kettle::keeper
