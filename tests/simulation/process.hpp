#pragma once

#include <deque>
#include <map>
#include <memory>
#include <stdexcept>

#include "runtime/actor/context.hpp"
#include "tests/simulation/timeline.hpp"

namespace kettle::simulation {

/// One run of a node: its actors and their mailboxes. Dropping it is a crash.
/// It stands where CAF and the post office do, and lets actors take their turns in any order.
class Process : public std::enable_shared_from_this<Process> {
 public:
  explicit Process(Timeline& timeline) : timeline_(timeline) {}

  template <class Logic>
  void add(const Address& address, std::shared_ptr<Logic> logic) {
    Actor& actor = actors_[address];
    actor.handle = [logic](Context& context, std::any& message) {
      if (!dispatch(*logic, context, message, Inbox<Logic>{})) {
        throw std::logic_error(std::string(typeid(Logic).name()) + " was sent " + message.type().name());
      }
    };
    actor.wake = [logic](Context& context) {
      if constexpr (requires { logic->wake(context); }) logic->wake(context);
    };
    enqueue(address, {}, [logic](Context& context) {
      if constexpr (requires { logic->start(context); }) logic->start(context);
    });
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

  /// If set, it is shown every letter to an actor of this node.
  std::function<void(const Letter&)> observe;

 private:
  struct Actor {
    std::function<void(Context&, std::any&)> handle;
    std::function<void(Context&)> wake;
    std::deque<std::pair<Origin, std::function<void(Context&)>>> mailbox;
    std::optional<Instant> timer;
  };

  template <class Logic, class... Messages>
  static bool dispatch(Logic& logic, Context& context, std::any& message, TypeList<Messages...> /*inbox*/) {
    return ((message.type() == typeid(Messages) &&
             (logic.handle(context, std::any_cast<Messages>(std::move(message))), true)) ||
            ...);
  }

  void later(Instant time, std::function<void()> happening);
  void take_turn(const Address& address);
  void set_timer(const Address& address, Instant time);

  Timeline& timeline_;
  std::map<Address, Actor> actors_;
  std::map<ActorKind, std::function<void(Spawn&)>> factories_;
  InstanceCounter instances_{0};
};

}  // namespace kettle::simulation
