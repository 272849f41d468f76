#include "tests/simulation/process.hpp"

#include <algorithm>

#include "messages/frame.hpp"
#include "runtime/link/protocol.hpp"

namespace kettle::simulation {

void Process::post(Letter letter) {
  if (witness) witness(letter);
  if (letter.to.link != LinkId{}) {
    const FrameHeader header{letter.from.request, letter.to.instance, letter.from.sender.instance};
    return deliver(
        {ActorKind::gateway},
        {{}, SendFrame{letter.to.link, pack_frame(header, letter.message).value(), header.request}});
  }
  if (observe) observe(letter);
  deliver(letter.to, {std::move(letter.from), std::move(letter.message)});
}

void Process::enqueue(const Address& address, Origin origin, std::function<void(Context&)> step) {
  deliver(address, {std::move(origin), {}, std::move(step)});
}

std::size_t Process::count(ActorKind kind) const {
  return std::ranges::count_if(actors_, [&](const auto& entry) { return entry.first.kind == kind; });
}

void Process::stall(ActorKind kind, Duration time) {
  for (const auto& [address, actor] : actors_) {
    if (address.kind == kind) actor->stalled_until = timeline_.now().steady + time;
  }
}

void Process::freeze(Duration time) { frozen_until_ = timeline_.now().steady + time; }

void Process::suspend(Duration time) {
  freeze(time);
  slept_ += time;
}

void Process::deliver(const Address& address, Delivery delivery) {
  const auto found = actors_.find(address);
  if (found == actors_.end()) return;
  if (!delivery.origin.principal) delivery.origin.principal = this_node_;
  found->second->mailbox.push_back(std::move(delivery));
  give_turn(found->second, timeline_.now().steady);
}

void Process::give_turn(const std::shared_ptr<Actor>& actor, Instant earliest) {
  // Now and then an actor falls well behind the others.
  const Duration lag = timeline_.up_to(std::chrono::microseconds(timeline_.one_in(50) ? 5000 : 50));
  // No actor outlives its process.
  timeline_.at(earliest + lag, [this, weak = std::weak_ptr(actor)] {
    if (const auto alive = weak.lock()) take_turn(alive);
  });
}

void Process::take_turn(const std::shared_ptr<Actor>& actor) {
  const Instant now = timeline_.now().steady;
  if (const Instant free = std::max(frozen_until_, actor->stalled_until); now < free)
    return give_turn(actor, free);
  Delivery delivery = std::move(actor->mailbox.front());
  actor->mailbox.pop_front();
  Context context(actor->address, std::move(delivery.origin), clock_.read(now), instances_);
  delivery.step ? delivery.step(context) : actor->handle(context, delivery.message);

  Effects effects = context.take_effects();
  timeline_.note(actor->address.instance.value << 16U | effects.actions.size() << 8U |
                 static_cast<std::uint64_t>(actor->address.kind));
  for (auto& action : effects.actions) {
    std::visit(Overloaded{[&](Letter& letter) { post(std::move(letter)); },
                          [&](Spawn& spawn) { factories_.at(spawn.address.kind)(spawn); }},
               action);
  }
  if (effects.quit) {
    actors_.erase(actor->address);
  } else if (effects.wake_at && actor->wake) {
    set_timer(actor, *effects.wake_at);
  }
}

/// Only the earliest is kept, which is the least that `Context::wake_at` promises.
void Process::set_timer(const std::shared_ptr<Actor>& actor, Instant time) {
  const bool is_due = time <= clock_.read(timeline_.now().steady).steady;
  // One that a suspension has made late must not hold up what is wanted at once.
  if (is_due) time = Instant::min();
  if (actor->timer && *actor->timer <= time) return;
  actor->timer = time;
  ring_at(actor, is_due ? Instant{} : clock_.when(time));
}

void Process::ring_at(const std::shared_ptr<Actor>& actor, Instant true_time) {
  timeline_.at(true_time, [this, weak = std::weak_ptr(actor), time = actor->timer.value(), slept = slept_] {
    const auto alive = weak.lock();
    if (!alive || alive->timer != time) return;
    if (slept_ > slept) return ring_at(alive, timeline_.now().steady + (slept_ - slept));
    enqueue(alive->address, {}, [ringing = alive.get(), time](Context& context) {
      if (ringing->timer != time) return;
      ringing->timer.reset();
      ringing->wake(context);
    });
  });
}

}  // namespace kettle::simulation
