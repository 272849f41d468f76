#include "cli/run/follow.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <cstdlib>
#include <thread>

#include "cli/run/cluster_watch.hpp"
#include "cli/run/interruption.hpp"
#include "cli/run/progress.hpp"
#include "runtime/files/io.hpp"

namespace kettle::cli {
namespace {

using namespace std::chrono_literals;

/// How soon the bar's clock and an interruption are attended to when no event comes.
constexpr std::uint32_t tick_ms = 200;
/// Lets events gather, so that a fast run is not slowed by being asked about each job.
constexpr Duration gathering_time = 10ms;
/// The least time between two looks at whether the jobs are stuck. Looks that are slow are further apart.
constexpr Duration look_interval = 500ms;
/// How long a node that has just started is given to advertise a machine.
constexpr Duration machine_grace = 10s;
/// How long nothing must happen before the wait is explained. It doubles each time, up to the longest.
constexpr Duration first_silence = 4s;
constexpr Duration longest_silence = 10min;
/// A job that is removed has a while to stop by itself.
constexpr Duration removal_patience = 60s;

/// 0 if standard error cannot show a bar.
std::size_t terminal_columns() {
  const char* kind = std::getenv("TERM");
  winsize size{};
  if ((kind != nullptr && std::string_view(kind) == "dumb") ||
      ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) {
    return 0;
  }
  return size.ws_col > 0 ? size.ws_col : 80;
}

/// Progress that cannot be shown is no reason to give up the jobs.
void show(std::string_view text) { static_cast<void>(write_all(STDERR_FILENO, text, "standard error")); }

class Follower {
 public:
  Follower(NodeInUse& node, const Submitted& submitted, SuccessCode success_code, Console& console)
      : node_(node),
        console_(console),
        watch_(node, submitted, std::move(success_code)),
        summary_{submitted.cluster} {}

  Result<RunSummary> run() {
    Result<> outcome = despite_restarts([&] { return watch_.read_queue().map([](const QueueCounts&) {}); });
    if (outcome) outcome = despite_restarts([&] { return wait_for_end(); });
    show(view_.clear());
    if (outcome) outcome = despite_restarts([&] { return summarize(); });
    if (outcome && summary_.counts.unfinished() > 0 && (summary_.interrupted || node_.is_temporary())) {
      outcome = despite_restarts([&] { return remove_unfinished(); });
    }
    if (outcome) return summary_;
    return fail(outcome.error().code, fmt::format("cluster {} may still be in the queue: {}",
                                                  summary_.cluster.value, outcome.error().message));
  }

 private:
  template <class Step>
  Result<> despite_restarts(Step step) {
    for (;;) {
      Result<> outcome = step();
      if (outcome || outcome.error().code != ErrorCode::unavailable) return outcome;
      show(view_.clear());
      console_.note("Lost the node; waiting for it to come back.");
      if (auto back = node_.reconnect(console_); !back) return back;
      console_.note("The node is back.");
      // A node that is on its way down may still take a connection.
      std::this_thread::sleep_for(std::chrono::milliseconds(tick_ms));
    }
  }

  Result<> wait_for_end() {
    const JobCounts& counts = watch_.counts();
    const auto is_time_to_look = [&] {
      return counts.running + counts.suspended == 0 && BootClock::now() >= next_look_;
    };
    while (counts.unfinished() > 0 && !interrupted()) {
      const auto news = watch_.read_events(counts.idle == 0 && is_time_to_look() ? 0 : tick_ms);
      if (!news) return fail(news.error());
      if (counts.unfinished() > 0) show(view_.update(counts, BootClock::now(), terminal_columns()));
      if (*news) {
        summary_.misfits = {};
        silent_since_ = BootClock::now();
        if (counts.unfinished() > 0) std::this_thread::sleep_for(gathering_time);
      } else if (is_time_to_look()) {
        const Instant began = BootClock::now();
        const auto stuck = is_stuck();
        if (!stuck) return fail(stuck.error());
        if (*stuck) break;
        next_look_ = BootClock::now() + std::max<Duration>(look_interval, 10 * (BootClock::now() - began));
      }
      if (counts.idle > 0 && BootClock::now() - silent_since_ >= silence_) tell_why_waiting();
    }
    return {};
  }

  /// Whether every unfinished job is held for good, fits no machine, or is kept out of the queue by a hold or
  /// by such jobs. The queue changes while it is read, so that is believed only if all the counts agree.
  Result<bool> is_stuck() {
    const auto queued = watch_.read_queue();
    if (!queued) return fail(queued.error());
    if (queued->idle + queued->held + queued->unmaterialized != watch_.counts().unfinished()) return false;
    summary_.misfits = {};
    if (queued->idle > 0) {
      if (auto looked = look_for_misfits(); !looked) return fail(looked.error());
      if (summary_.misfits.count() != queued->idle) return false;
    }
    const auto holds = watch_.hold_outlook();
    if (!holds) return fail(holds.error());
    if (holds->awaited) tell_of(*holds->awaited);
    return !holds->awaited && holds->final_holds == queued->held && queued->held == watch_.counts().held;
  }

  /// Another pool may gain a machine at any time, so only a temporary node's are final.
  Result<> look_for_misfits() {
    if (!node_.is_temporary()) return {};
    // A manager that is out of reach offers none. If it is this node that has gone, the next read says so.
    const auto machines = watch_.machines().value_or(std::vector<Candidate>());
    if (!machines.empty()) machine_seen_at_ = BootClock::now();
    if (machines.empty() && BootClock::now() - machine_seen_at_ < machine_grace) return {};
    return watch_.misfits(machines).map([&](StuckJobs misfits) { summary_.misfits = std::move(misfits); });
  }

  void tell_of(const AwaitedHold& hold) {
    if (std::exchange(policy_told_, hold.policy) == hold.policy) return;
    show(view_.clear());
    console_.note(fmt::format("Job {} is held: {}", to_string(hold.job), hold.reason));
    console_.note(fmt::format("Waiting for its {}", hold.policy));
  }

  void tell_why_waiting() {
    const auto answer = watch_.why_waiting();
    silent_since_ = BootClock::now();
    silence_ = std::min(2 * silence_, longest_silence);
    if (!answer) return;
    const bool awaits_its_own = watch_.counts().running > 0 && !answer->limits.empty() &&
                                answer->limits.front().kind == limit_kind::busy;
    if (awaits_its_own || std::exchange(reason_told_, answer->reason) == answer->reason) return;
    show(view_.clear());
    console_.note(fmt::format("{} `kettle why {}` says more.", sentence_of(*answer), answer->subject.words));
  }

  Result<> summarize() {
    summary_.seconds = std::chrono::duration<double>(BootClock::now() - start_).count();
    summary_.counts = watch_.counts();
    summary_.interrupted = interrupted();
    summary_.failed = watch_.failed_jobs();
    return watch_.held_jobs().map([&](StuckJobs held) { summary_.held = std::move(held); });
  }

  Result<> remove_unfinished() {
    if (summary_.interrupted)
      console_.note("Removing the jobs. Another Ctrl-C stops waiting for them to go.");
    auto removed =
        watch_.remove_all(summary_.interrupted ? "kettle run was interrupted"
                                               : "the job could not go on, and kettle run has ended");
    if (!removed) return removed;
    summary_.unfinished_removed = true;
    for (const auto deadline = BootClock::now() + removal_patience;
         watch_.counts().unfinished() > 0 && BootClock::now() < deadline;) {
      if (auto read = watch_.read_events(tick_ms); !read) return fail(read.error());
    }
    return {};
  }

  NodeInUse& node_;
  Console& console_;
  ClusterWatch watch_;
  RunSummary summary_;
  Instant start_ = BootClock::now();
  ProgressView view_{start_};
  Instant machine_seen_at_ = start_;
  Instant next_look_ = start_;
  Instant silent_since_ = start_;
  Duration silence_ = first_silence;
  std::string policy_told_;
  std::string reason_told_;
};

}  // namespace

Result<RunSummary> follow_to_end(NodeInUse& node, const Submitted& submitted, SuccessCode success_code,
                                 Console& console) {
  return Follower(node, submitted, std::move(success_code), console).run();
}

}  // namespace kettle::cli
