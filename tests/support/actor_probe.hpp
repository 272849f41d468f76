#pragma once

#include <deque>
#include <optional>
#include <stdexcept>
#include <typeinfo>

#include "runtime/actor/context.hpp"

namespace kettle::testing {

/// Drives one logic class by hand, and keeps what it sends for the test to take.
class ActorProbe {
 public:
  Address self;
  Origin origin{{ActorKind::slot, {}, {1}}, {}, std::make_shared<const Principal>()};
  Now now{Instant{std::chrono::hours(1)}, 1'700'000'000};
  std::deque<Letter> sent;
  std::deque<Spawn> spawned;
  std::optional<Instant> wake_at;
  bool quit = false;

  template <class Logic, class Message>
  void deliver(Logic& logic, Message message) {
    run([&](Context& context) { logic.handle(context, std::move(message)); });
  }

  /// Moves the clock to the time that the logic asked for, and wakes it.
  template <class Logic>
  void wake(Logic& logic) {
    now.steady = std::max(now.steady, std::exchange(wake_at, std::nullopt).value());
    run([&](Context& context) { logic.wake(context); });
  }

  template <class Step>
  void run(Step step) {
    Context context(self, origin, now, instances_);
    step(context);
    Effects effects = context.take_effects();
    for (auto& action : effects.actions) {
      std::visit(Overloaded{[&](Letter& letter) { sent.push_back(std::move(letter)); },
                            [&](Spawn& spawn) { spawned.push_back(std::move(spawn)); }},
                 action);
    }
    if (effects.wake_at) wake_at = std::min(wake_at.value_or(Instant::max()), *effects.wake_at);
    quit = quit || effects.quit;
  }

  /// Removes the first message of this type that was sent, if there is one.
  template <class Message>
  std::optional<Message> try_take() {
    for (auto letter = sent.begin(); letter != sent.end(); ++letter) {
      if (auto* message = std::any_cast<Message>(&letter->message)) {
        Message taken = std::move(*message);
        sent.erase(letter);
        return taken;
      }
    }
    return std::nullopt;
  }

  template <class Message>
  Message take() {
    if (auto message = try_take<Message>()) return std::move(*message);
    throw std::logic_error(std::string("no message was sent of type ") + typeid(Message).name());
  }

 private:
  InstanceCounter instances_{1000};
};

}  // namespace kettle::testing
