#include "runtime/actor/driver.hpp"

#include <cstdlib>

#include "messages/error.hpp"
#include "runtime/log.hpp"

namespace kettle {
namespace {

Now read_clocks() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return {BootClock::now(), std::chrono::duration_cast<std::chrono::seconds>(since_epoch).count()};
}

}  // namespace

Driver::Wishes Driver::run(Origin origin, const Step& step) {
  if (!origin.principal) origin.principal = this_node();
  Context context(address_, std::move(origin), read_clocks(), office_.instances());
  try {
    step(context);
  } catch (const std::exception& problem) {
    log::error("actor of kind {} failed: {}", static_cast<int>(address_.kind), problem.what());
    if (!has_any(context.principal().roles, Roles::user)) std::_Exit(EXIT_FAILURE);
    context.reply(Error{ErrorCode::internal, problem.what()});
  }

  Effects effects = context.take_effects();
  for (auto& action : effects.actions) {
    std::visit(Overloaded{[&](Letter& letter) { office_.post(std::move(letter)); },
                          [&](Spawn& spawn) { office_.spawn(std::move(spawn)); }},
               action);
  }

  Wishes wishes{.quit = effects.quit};
  // CAF's timers stand still while the machine is suspended.
  if (timer_ && *timer_ <= context.now().steady) effects.wake_at = std::exchange(timer_, std::nullopt);
  if (effects.quit) {
    office_.close(address_);
  } else if (effects.wake_at && *effects.wake_at <= context.now().steady) {
    wishes.tick_now = !std::exchange(tick_on_its_way_, true);
  } else if (effects.wake_at && (!timer_ || *effects.wake_at < *timer_)) {
    wishes.tick_at = timer_ = effects.wake_at;
  }
  return wishes;
}

bool Driver::is_wanted(const Tick& tick) {
  if (!tick.due) return std::exchange(tick_on_its_way_, false);
  if (tick.due != timer_) return false;
  timer_.reset();
  return true;
}

void report_undeliverable(const Letter& letter) {
  log::error("an actor of kind {} does not take {}", static_cast<int>(letter.to.kind),
             letter.message.type().name());
}

}  // namespace kettle
