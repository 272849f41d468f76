#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "messages/time.hpp"
#include "runtime/actor/letter.hpp"

namespace kettle {

/// The main thread's mailbox.
class Host final : public Mailbox {
 public:
  void post(Letter letter) override {
    const std::scoped_lock lock(mutex_);
    messages_.push_back(std::move(letter.message));
    arrived_.notify_one();
  }

  /// The next message of `HostProtocol`, or an empty one at the deadline.
  std::any receive(std::optional<Instant> deadline) {
    std::unique_lock lock(mutex_);
    const auto has_message = [this] { return !messages_.empty(); };
    if (!deadline) arrived_.wait(lock, has_message);
    if (deadline && !arrived_.wait_until(lock, *deadline, has_message)) return {};
    std::any message = std::move(messages_.front());
    messages_.pop_front();
    return message;
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<std::any> messages_;
};

}  // namespace kettle
