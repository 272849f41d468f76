#include "runtime/process/keeper_channel.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

namespace kettle {

Result<KeeperChannel> KeeperChannel::start(const std::filesystem::path& program,
                                           const std::filesystem::path& lock) {
  // The lock is taken here and handed over, so there is no moment at which a keeper lives without it.
  const Descriptor held(::open(lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!held || ::flock(held.get(), LOCK_SH | LOCK_NB) != 0) return fail(system_error(lock.native(), errno));

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(system_error("socketpair", errno));
  }
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  const auto pid = platform::spawn_helper(program.c_str(), keeper::wire_version, {theirs.get(), held.get()});
  if (!pid) return fail(system_error(program.native(), pid.error()));
  return KeeperChannel(*pid, std::move(ours));
}

void KeeperChannel::queue_launch(std::string_view encoded) {
  // Those were meant for the job before.
  stop_.reset();
  pause_.reset();
  extension_.reset();
  unsent_.append(encoded);
}

void KeeperChannel::queue(const StopProcess& order) {
  stop_ = stop_ ? StopProcess{stop_->signal, std::min(stop_->grace, order.grace)} : order;
  // A job that runs as the node's user can stop its keeper, but must not escape removal that way.
  ::kill(pid_, SIGCONT);
}

void KeeperChannel::queue(const PauseProcess& order) {
  pause_ = order;
  ::kill(pid_, SIGCONT);
}

void KeeperChannel::queue(const ExtendLease& order) {
  extension_ = ExtendLease{std::max(extension_.value_or(order).lease_ends, order.lease_ends)};
}

bool KeeperChannel::flush() {
  const auto add_to_unsent = [&](auto& order) {
    if (order) unsent_.append(keeper::frame_of(keeper::Order{*order}));
    order.reset();
  };
  for (;;) {
    if (unsent_.empty()) {
      add_to_unsent(extension_);
      add_to_unsent(pause_);
      add_to_unsent(stop_);
    }
    if (unsent_.empty()) break;
    const ssize_t sent = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN) return true;
    if (sent < 0) {
      dismiss();
      return false;
    }
    unsent_.erase(0, static_cast<std::size_t>(sent));
  }
  unsent_.shrink_to_fit();
  return true;
}

void KeeperChannel::dismiss() {
  unsent_.clear();
  stop_.reset();
  pause_.reset();
  extension_.reset();
  ::shutdown(socket_.get(), SHUT_WR);
  ::kill(pid_, SIGCONT);
}

std::optional<std::vector<keeper::Report>> KeeperChannel::receive() {
  if (!keeper::receive_more(socket_.get(), received_)) return std::nullopt;
  std::vector<keeper::Report> reports;
  while (const auto report = keeper::peek_report(received_)) {
    reports.push_back(*report);
    received_.erase(0, keeper::frame_bytes);
  }
  return reports;
}

}  // namespace kettle
