#include "cli/query/set_aside.hpp"

#include <fmt/core.h>

#include "cli/query/cells.hpp"
#include "messages/text.hpp"

namespace kettle::cli {

BindingLimit limit_of(const SetAside& aside, const classad::Ad& machine) {
  const std::string name = text_of("Machine"_attr, machine);
  const std::string until =
      aside.until ? fmt::format("until {}:{:02}", trim(date_cell(*aside.until)), *aside.until % 60)
                  : "while it tries one job";
  return {.kind = std::string(limit_kind::set_aside),
          .name = name,
          .value = static_cast<double>(failures_to_set_aside),
          .in_use = static_cast<double>(aside.failures),
          .text = fmt::format("{} is set aside{} {}, since {} jobs in a row failed there: {}", name,
                              aside.user.empty() ? "" : " for " + aside.user + "'s jobs", until,
                              aside.failures, aside.last_error)};
}

std::vector<BindingLimit> set_aside_limits(const classad::Ad& machine) {
  std::vector<BindingLimit> limits;
  for (const SetAside& aside : set_aside_of(machine)) limits.push_back(limit_of(aside, machine));
  return limits;
}

}  // namespace kettle::cli
