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
    letters_.push_back(std::move(letter));
    arrived_.notify_one();
  }

  /// The next letter of `HostProtocol`, or one with no message at the deadline.
  Letter receive(std::optional<Instant> deadline) {
    std::unique_lock lock(mutex_);
    const auto has_message = [this] { return !letters_.empty(); };
    if (!deadline) arrived_.wait(lock, has_message);
    if (deadline && !arrived_.wait_for(lock, *deadline - BootClock::now(), has_message)) return {};
    Letter letter = std::move(letters_.front());
    letters_.pop_front();
    return letter;
  }

 private:
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Letter> letters_;
};

}  // namespace kettle
