#pragma once

// The CAF actor around a logic class. Its typed interface is derived from the logic's protocol.
// With `gateway_shell.cpp`, this is the only code that knows CAF's API.

#include <caf/all.hpp>

#include "runtime/actor/driver.hpp"

namespace kettle {

/// A message as CAF carries it, with where it came from.
template <class Message>
struct Delivery {
  Origin from;
  Message message;
};

}  // namespace kettle

/// CAF never serialises these: between processes, Kettle packs messages itself.
template <class Message>
struct caf::allowed_unsafe_message_type<kettle::Delivery<Message>> : std::true_type {};

namespace kettle {

template <class Messages>
struct InterfaceOf;

template <class... Messages>
struct InterfaceOf<TypeList<Messages...>> {
  using Type = caf::typed_actor<caf::reacts_to<Delivery<Tick>>, caf::reacts_to<Delivery<Messages>>...>;
};

/// The handle of an actor that takes these messages and no others.
template <class Messages>
using Interface = typename InterfaceOf<Messages>::Type;

/// Turns a letter back into a typed message for one actor.
template <class Messages, class Handle>
class TypedMailbox;

template <class... Messages, class Handle>
class TypedMailbox<TypeList<Messages...>, Handle> final : public Mailbox {
 public:
  explicit TypedMailbox(Handle handle) : handle_(std::move(handle)) {}

  void post(Letter letter) override {
    if (!(try_send<Messages>(letter) || ...)) report_undeliverable(letter);
  }

 private:
  template <class Message>
  bool try_send(Letter& letter) {
    if (letter.message.type() != typeid(Message)) return false;
    caf::anon_send(handle_, Delivery<Message>{std::move(letter.from),
                                              std::any_cast<Message>(std::move(letter.message))});
    return true;
  }

  Handle handle_;
};

/// Runs one step of an actor's logic, and carries out what only CAF can: timers, and ending.
template <class Self>
void run_step(Self& self, Driver& driver, Origin origin, const Driver::Step& step) {
  const Driver::Wishes wishes = driver.run(std::move(origin), step);
  if (wishes.tick_now) self.send(&self, Delivery<Tick>{});
  if (wishes.tick_at) {
    self.delayed_send(&self, *wishes.tick_at - BootClock::now(), Delivery<Tick>{{}, {wishes.tick_at}});
  }
  if (wishes.quit) self.quit();
}

template <class Logic>
void tick(Logic& logic, Driver& driver, const Tick& tick, Context& context) {
  if (!driver.is_wanted(tick)) return;
  if constexpr (requires { logic.wake(context); }) logic.wake(context);
}

template <class Logic, class Messages = Inbox<Logic>>
class Shell;

template <class Logic, class... Messages>
class Shell<Logic, TypeList<Messages...>> : public Interface<TypeList<Messages...>>::base {
 public:
  using Handle = Interface<TypeList<Messages...>>;

  Shell(caf::actor_config& config, PostOffice* office, Address address, std::shared_ptr<Logic> logic)
      : Handle::base(config), driver_(*office, address), logic_(std::move(logic)) {}

  typename Handle::behavior_type make_behavior() override {
    return {[this](Delivery<Tick>& delivery) {
              step({}, [&](Context& context) { tick(*logic_, driver_, delivery.message, context); });
            },
            handler<Messages>()...};
  }

  void on_exit() override { logic_.reset(); }

 private:
  template <class Message>
  auto handler() {
    return [this](Delivery<Message>& delivery) {
      step(std::move(delivery.from),
           [&](Context& context) { logic_->handle(context, std::move(delivery.message)); });
    };
  }

  void step(Origin origin, const Driver::Step& body) {
    if constexpr (requires(Context & context) { logic_->start(context); }) {
      if (!std::exchange(started_, true)) step({}, [&](Context& context) { logic_->start(context); });
    }
    run_step(*this, driver_, std::move(origin), body);
  }

  Driver driver_;
  std::shared_ptr<Logic> logic_;
  bool started_ = false;
};

/// `Options` is `caf::detached` for a logic that blocks, and so needs a thread of its own.
template <class Logic, caf::spawn_options Options = caf::no_spawn_options>
void spawn_shell(caf::actor_system& system, PostOffice& office, const Address& address,
                 std::shared_ptr<Logic> logic) {
  using Handle = typename Shell<Logic>::Handle;
  // With `lazy_init`, nothing runs until the first message, by when replies can find the actor.
  const Handle handle =
      system.spawn<Shell<Logic>, Options + caf::lazy_init>(&office, address, std::move(logic));
  office.open(address, std::make_shared<TypedMailbox<Inbox<Logic>, Handle>>(handle));
  caf::anon_send(handle, Delivery<Tick>{});
}

/// Lets other actors spawn this logic, from an `Argument`.
template <class Logic, class Argument, caf::spawn_options Options = caf::no_spawn_options>
void install(caf::actor_system& system, PostOffice& office) {
  office.add_factory(Logic::Protocol::kind, [&system, &office](const Address& address, std::any argument) {
    spawn_shell<Logic, Options>(system, office, address,
                                std::make_shared<Logic>(std::any_cast<Argument>(std::move(argument))));
  });
}

}  // namespace kettle
