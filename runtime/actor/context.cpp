#include "runtime/actor/context.hpp"

#include <algorithm>

namespace kettle {

void Context::wake_at(Instant time) { effects_.wake_at = std::min(effects_.wake_at.value_or(time), time); }

void Context::post(Address to, Origin from, std::any message) {
  effects_.actions.emplace_back(Letter{to, std::move(from), std::move(message)});
}

void Context::add_spawn(Address address, std::any argument) {
  effects_.actions.emplace_back(Spawn{address, std::move(argument)});
}

}  // namespace kettle
