// kettle-keeper runs one slot's jobs, one at a time, and sees that none outlives its claim. It needs nothing
// from the node to do that: a closed channel, SIGTERM or the end of the lease each kill the job's whole tree.
// It keeps the node's user, so that a job which runs as someone else cannot signal it.

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>

#include "runtime/process/keeper/job.hpp"
#include "runtime/process/keeper/start.hpp"

namespace kettle::keeper {
namespace {

using Clock = std::chrono::steady_clock;

class Keeper {
 public:
  explicit Keeper(Descriptor signals) : signals_(std::move(signals)) {}

  void run() {
    while (!is_leaving_ || job_) {
      std::array<pollfd, 2> sources{
          {{signals_.get(), POLLIN}, {is_leaving_ ? -1 : channel_descriptor, POLLIN}}};
      ::poll(sources.data(), sources.size(), timeout_milliseconds());
      if (sources[0].revents != 0 && platform::take_signal(signals_) == SIGTERM) leave(EndCause::keeper_lost);
      if (sources[1].revents != 0 && !is_leaving_) read_orders();
      advance_job();
    }
  }

 private:
  [[nodiscard]] int timeout_milliseconds() const {
    if (!job_) return -1;
    const Duration left = std::clamp<Duration>(job_->deadline() - Clock::now(), {}, std::chrono::hours(1));
    return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
  }

  void read_orders() {
    if (!receive_more(channel_descriptor, received_)) return leave(EndCause::stopped);
    while (const auto order = peek<Order>(received_)) {
      const auto* launch = std::get_if<LaunchOrder>(&*order);
      const std::size_t size = sizeof(Order) + (launch != nullptr ? launch->payload_bytes : 0);
      if (received_.size() < size) return;
      std::visit([&](const auto& which) { obey(which); }, *order);
      received_.erase(0, size);
    }
    received_.shrink_to_fit();
  }

  void obey(const LaunchOrder& order) {
    const Instant now = Clock::now();
    if (now >= order.lease_ends) return report(LaunchFailed{LaunchStep::keeper, ETIMEDOUT});
    const auto pid = start_process(decode_launch(order, received_.data() + sizeof(Order)));
    if (!pid) return report(pid.error());
    job_.emplace(*pid, now, order.lease_ends);
    report(ProcessStarted{*pid});
  }

  void obey(const StopProcess& order) {
    // A job that has already ended did so by itself.
    advance_job();
    if (job_) job_->stop(order);
  }

  void obey(const ExtendLease& order) {
    if (job_) job_->extend_lease(order.lease_ends);
  }

  void advance_job() {
    if (const auto ended = job_ ? job_->advance() : std::nullopt) {
      job_.reset();
      report(*ended);
    }
  }

  void leave(EndCause cause) {
    is_leaving_ = true;
    if (job_) job_->kill(cause);
  }

  /// A job has at most two reports, and the next waits for those to be read, so this never blocks. If the
  /// node has gone, the channel's end will say so.
  static void report(const Report& report) {
    ::send(channel_descriptor, &report, sizeof report, MSG_NOSIGNAL);
  }

  Descriptor signals_;
  std::string received_;
  std::optional<Job> job_;
  bool is_leaving_ = false;
};

bool keep_from_jobs(int descriptor) { return ::fcntl(descriptor, F_SETFD, FD_CLOEXEC) == 0; }

int run(std::string_view version) {
  if (version != wire_version || !keep_from_jobs(channel_descriptor) || !keep_from_jobs(lock_descriptor)) {
    std::fputs("kettle-keeper is started by a Kettle node of the same version, not by hand\n", stderr);
    return 2;
  }
  Descriptor signals = platform::queue_signals({SIGCHLD, SIGTERM});
  if (!signals || !platform::adopt_orphans() || ::chdir("/") != 0) return 1;
  prepare_inheritance();
  Keeper(std::move(signals)).run();
  return 0;
}

}  // namespace
}  // namespace kettle::keeper

int main(int argc, char** argv) { return kettle::keeper::run(argc == 2 ? argv[1] : ""); }
