#include "tests/simulation/process.hpp"

#include <algorithm>

#include "messages/frame.hpp"
#include "runtime/link/protocol.hpp"

namespace kettle::simulation {

void Process::post(Letter letter) {
  if (letter.to.link != LinkId{}) {
    const FrameHeader header{letter.from.request, letter.to.instance, letter.from.sender.instance};
    return post(
        {{ActorKind::gateway}, {}, SendFrame{letter.to.link, pack_frame(header, letter.message).value()}});
  }
  if (observe) observe(letter);
  enqueue(letter.to, std::move(letter.from),
          [this, message = std::move(letter.message)](Context& context) mutable {
            actors_.at(context.self()).handle(context, message);
          });
}

void Process::enqueue(const Address& address, Origin origin, std::function<void(Context&)> step) {
  const auto actor = actors_.find(address);
  if (actor == actors_.end()) return;
  if (!origin.principal) origin.principal = std::make_shared<const Principal>();
  actor->second.mailbox.emplace_back(std::move(origin), std::move(step));
  // Now and then an actor falls well behind the others.
  const Duration lag = timeline_.up_to(std::chrono::microseconds(timeline_.below(50) == 0 ? 5000 : 50));
  later(timeline_.now().steady + lag, [this, address] { take_turn(address); });
}

std::size_t Process::count(ActorKind kind) const {
  return std::ranges::count_if(actors_, [&](const auto& entry) { return entry.first.kind == kind; });
}

void Process::later(Instant time, std::function<void()> happening) {
  timeline_.at(time, [process = weak_from_this(), happening = std::move(happening)] {
    if (const auto alive = process.lock()) happening();
  });
}

void Process::take_turn(const Address& address) {
  const auto actor = actors_.find(address);
  if (actor == actors_.end()) return;
  auto [origin, step] = std::move(actor->second.mailbox.front());
  actor->second.mailbox.pop_front();
  Context context(address, std::move(origin), timeline_.now(), instances_);
  step(context);

  Effects effects = context.take_effects();
  for (auto& action : effects.actions) {
    std::visit(Overloaded{[&](Letter& letter) { post(std::move(letter)); },
                          [&](Spawn& spawn) { factories_.at(spawn.address.kind)(spawn); }},
               action);
  }
  if (effects.quit) {
    actors_.erase(address);
  } else if (effects.wake_at) {
    set_timer(address, *effects.wake_at);
  }
}

/// Only the earliest is kept, which is the least that `Context::wake_at` promises.
void Process::set_timer(const Address& address, Instant time) {
  std::optional<Instant>& timer = actors_.at(address).timer;
  if (timer && *timer <= time) return;
  timer = time;
  later(time, [this, address, time] {
    enqueue(address, {}, [this, time](Context& context) {
      Actor& actor = actors_.at(context.self());
      if (actor.timer != time) return;
      actor.timer.reset();
      actor.wake(context);
    });
  });
}

}  // namespace kettle::simulation
