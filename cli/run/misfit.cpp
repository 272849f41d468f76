#include "cli/run/misfit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "messages/matching.hpp"

namespace kettle::cli {
namespace {

using classad::Ad;
using Machines = std::span<const Ad>;

struct Resource {
  std::string_view command;
  std::int64_t Resources::*amount;
  std::string_view unit;
};

constexpr std::array<Resource, 3> resources{{{"request_cpus", &Resources::cpus, ""},
                                             {"request_memory", &Resources::memory_mib, " MB"},
                                             {"request_disk", &Resources::disk_kib, " KB"}}};

/// Set if every machine has too little of the resource. A request may differ from one machine to the next.
std::optional<std::string> shortage(const Resource& resource, const Ad& job, Machines machines,
                                    UnixSeconds now) {
  std::int64_t largest = -1;
  std::int64_t asked = 0;
  for (const Ad& machine : machines) {
    const auto request = request_of(job, machine, {.now = now});
    const std::int64_t offered = resources_of(machine).*resource.amount;
    if (!request || (*request).*resource.amount <= offered) return std::nullopt;
    if (offered > largest) {
      largest = offered;
      asked = (*request).*resource.amount;
    }
  }
  return fmt::format("{0} is {1}{2}, and the largest on offer is {3}{2}", resource.command, asked,
                     resource.unit, largest);
}

bool accepts(const Ad& one, const Ad& other, UnixSeconds now) {
  return classad::evaluate("Requirements"_attr, one, {.now = now, .target = &other}).is_true();
}

std::string text_of(classad::Name name, const Ad& ad) {
  const classad::Expr* expr = ad.find(name);
  return expr != nullptr ? classad::to_text(*expr) : "undefined";
}

/// The first clause that no machine meets, or else the whole.
std::string unmet_requirement(const Ad& job, std::span<const Ad> machines, UnixSeconds now) {
  const classad::Expr* whole = job.find("Requirements"_attr);
  for (const classad::Expr& clause : classad::clauses(whole != nullptr ? *whole : classad::Expr())) {
    const auto meets = [&](const Ad& machine) {
      return classad::evaluate(clause, job, {.now = now, .target = &machine}).is_true();
    };
    if (std::ranges::none_of(machines, meets)) return classad::to_text(clause);
  }
  return text_of("Requirements"_attr, job);
}

}  // namespace

std::optional<std::string> why_misfit(const Ad& job, Machines machines, UnixSeconds now) {
  if (machines.empty()) return "the pool has no machine";
  const auto on_none = [&](auto holds) { return std::ranges::none_of(machines, holds); };
  if (!on_none([&](const Ad& machine) { return fit(job, machine, {.now = now}).has_value(); })) {
    return std::nullopt;
  }
  if (on_none([&](const Ad& machine) { return request_of(job, machine, {.now = now}).has_value(); })) {
    return fmt::format("a request is not a number: request_cpus = {}, request_memory = {}, request_disk = {}",
                       text_of("RequestCpus"_attr, job), text_of("RequestMemory"_attr, job),
                       text_of("RequestDisk"_attr, job));
  }
  for (const Resource& resource : resources) {
    if (auto why = shortage(resource, job, machines, now)) return why;
  }
  if (on_none([&](const Ad& machine) { return accepts(job, machine, now); })) {
    return "no machine meets the requirements: " + unmet_requirement(job, machines, now);
  }
  if (on_none([&](const Ad& machine) { return accepts(machine, job, now); })) {
    return "no machine's start policy accepts the job";
  }
  return "no one machine meets all of the requests and requirements";
}

}  // namespace kettle::cli
