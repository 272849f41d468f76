#pragma once

#include <deque>
#include <list>
#include <map>
#include <memory>
#include <stdexcept>

#include "runtime/actor/context.hpp"
#include "tests/simulation/timeline.hpp"

namespace kettle::simulation {

/// The message, if it is of this type. Within one program a type has one address, which is quick to compare.
template <class Message, class Any>
auto* if_is(Any& message) {
  return &message.type() == &typeid(Message) ? std::any_cast<Message>(&message) : nullptr;
}

/// One run of a node: its actors and their mailboxes. Dropping it is a crash.
/// It stands where CAF and the post office do, and lets actors take their turns in any order.
class Process {
 public:
  explicit Process(Timeline& timeline, const Clock& clock = perfect_clock)
      : timeline_(timeline), clock_(clock) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  template <class Logic>
  void add(const Address& address, std::shared_ptr<Logic> logic) {
    Actor& actor = *(actors_[address] = std::make_shared<Actor>(Actor{address}));
    actor.handle = [logic](Context& context, std::any& message) {
      if (!dispatch(*logic, context, message, Inbox<Logic>{})) {
        throw std::logic_error(std::string(typeid(Logic).name()) + " was sent " + message.type().name());
      }
    };
    if constexpr (requires(Context & context) { logic->wake(context); }) {
      actor.wake = [logic](Context& context) { logic->wake(context); };
    }
    if constexpr (requires(Context & context) { logic->start(context); }) {
      enqueue(address, {}, [logic](Context& context) { logic->start(context); });
    }
  }

  template <class Logic, class Argument, class... Extra>
  void install(Extra... extra) {
    factories_[Logic::Protocol::kind] = [this, extra...](Spawn& spawn) {
      add(spawn.address,
          std::make_shared<Logic>(std::any_cast<Argument>(std::move(spawn.argument)), extra...));
    };
  }

  void post(Letter letter);
  /// Has an actor run a step in its turn, if it still exists then.
  void enqueue(const Address& address, Origin origin, std::function<void(Context&)> step);
  [[nodiscard]] std::size_t count(ActorKind kind) const;

  /// No actor of that kind takes a turn for this long.
  void stall(ActorKind kind, Duration time);
  /// No actor at all does, as after SIGSTOP.
  void freeze(Duration time);
  /// The same, and timers do not count the time, though the clock does.
  void suspend(Duration time);

  /// If set, it is shown every letter to an actor of this node.
  std::function<void(const Letter&)> observe;
  /// And this, those that leave the node as well.
  std::function<void(const Letter&)> witness;

 private:
  /// A message, or else a step.
  struct Delivery {
    Origin origin;
    std::any message;
    std::function<void(Context&)> step;
  };

  struct Actor {
    Address address;
    std::function<void(Context&, std::any&)> handle;
    std::function<void(Context&)> wake;
    std::list<Delivery> mailbox;
    /// By this host's clock.
    std::optional<Instant> timer;
    Instant stalled_until;
  };

  static constexpr Clock perfect_clock{};

  template <class Logic, class... Messages>
  static bool dispatch(Logic& logic, Context& context, std::any& message, TypeList<Messages...> /*inbox*/) {
    [[maybe_unused]] const std::type_info* type = &message.type();
    return ((type == &typeid(Messages) &&
             (logic.handle(context, std::move(*std::any_cast<Messages>(&message))), true)) ||
            ...);
  }

  void deliver(const Address& address, Delivery delivery);
  void give_turn(const std::shared_ptr<Actor>& actor, Instant earliest);
  void take_turn(const std::shared_ptr<Actor>& actor);
  void set_timer(const std::shared_ptr<Actor>& actor, Instant time);
  void ring_at(const std::shared_ptr<Actor>& actor, Instant true_time);

  Timeline& timeline_;
  const Clock& clock_;
  std::shared_ptr<const Principal> this_node_ = std::make_shared<const Principal>();
  std::map<Address, std::shared_ptr<Actor>> actors_;
  std::map<ActorKind, std::function<void(Spawn&)>> factories_;
  InstanceCounter instances_{0};
  Instant frozen_until_;
  Duration slept_{};
};

}  // namespace kettle::simulation
