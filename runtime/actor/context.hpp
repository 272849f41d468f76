#pragma once

// An actor's logic is a plain class with:
//
//   using Protocol = ...;                    what others may send it
//   using Replies = TypeList<...>;           optional: what it gets back from those that it asks
//   void handle(Context&, Message);          one for each of those
//   void start(Context&);                    optional: called first
//   void wake(Context&);                     optional: called when a time given to `wake_at` comes
//
// It learns the time and the sender from the `Context`, and leaves its effects there. A shell carries them
// out: CAF's in a node, and the simulator's in tests.

#include <atomic>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "messages/time.hpp"
#include "runtime/actor/letter.hpp"

namespace kettle {

/// Starts an actor on this node, whose logic is constructed from `argument`.
struct Spawn {
  Address address;
  std::any argument;
};

struct Effects {
  /// In the order that they were asked for.
  std::vector<std::variant<Letter, Spawn>> actions;
  std::optional<Instant> wake_at;
  bool quit = false;
};

/// Numbers the actors that a node spawns.
using InstanceCounter = std::atomic<std::uint64_t>;

class Context {
 public:
  Context(Address self, Origin origin, Now now, InstanceCounter& instances)
      : self_(self), origin_(std::move(origin)), now_(now), instances_(instances) {}

  [[nodiscard]] const Address& self() const { return self_; }
  [[nodiscard]] const Origin& origin() const { return origin_; }
  [[nodiscard]] const Principal& principal() const { return *origin_.principal; }
  /// The node that the message came from, given the name of this one.
  [[nodiscard]] const NodeName& sender_node(const NodeName& own) const {
    return origin_.sender.link == LinkId{} ? own : principal().node;
  }
  [[nodiscard]] const Now& now() const { return now_; }

  template <class Of, MessageOf<Of> Message>
  void send(Proxy<Of> to, Message message) {
    post(to.address(), {self_, {}, nullptr}, std::move(message));
  }

  /// Passes a request on within the node, so that the reply goes to whoever made it.
  template <class Of, MessageOf<Of> Message>
  void forward(Proxy<Of> to, Origin requester, Message message) {
    post(to.address(), std::move(requester), std::move(message));
  }

  template <class Message>
  void reply(Message message) {
    reply_to(origin_, std::move(message));
  }

  template <class Message>
  void reply_to(const Origin& requester, Message message) {
    post(requester.sender, {self_, requester.request, nullptr}, std::move(message));
  }

  /// Starts one of many actors of a kind. It can be sent messages at once.
  template <class Of, class Argument>
  Proxy<Of> spawn(Argument argument) {
    const Proxy<Of> proxy{{}, {++instances_}};
    add_spawn(proxy.address(), std::move(argument));
    return proxy;
  }

  /// Starts the node's only actor of a kind.
  template <class Of, class Argument>
  void spawn_only(Argument argument) {
    add_spawn(Proxy<Of>{}.address(), std::move(argument));
  }

  /// `wake` is called no later than this. Only the earliest time is kept, so `wake` asks again for any that
  /// is still to come. A time that has passed means after the messages now waiting, which merges bursts.
  void wake_at(Instant time);
  void wake_soon() { wake_at(now_.steady); }
  void quit() { effects_.quit = true; }

  Effects take_effects() { return std::exchange(effects_, {}); }

 private:
  /// Only the gateway sends what the compiler cannot check: it has checked each frame against its protocol.
  friend class Gateway;
  void post(Address to, Origin from, std::any message);
  void add_spawn(Address address, std::any argument);

  Address self_;
  Origin origin_;
  Now now_;
  InstanceCounter& instances_;
  Effects effects_;
};

template <class Logic>
struct InboxOf {
  using Type = typename Logic::Protocol::Messages;
};

template <class Logic>
requires requires { typename Logic::Replies; }
struct InboxOf<Logic> {
  using Type = Concat<typename Logic::Protocol::Messages, typename Logic::Replies>;
};

/// Every type that a logic class handles.
template <class Logic>
using Inbox = typename InboxOf<Logic>::Type;

}  // namespace kettle
