#include "messages/matching.hpp"

#include <algorithm>
#include <cmath>

namespace kettle {
namespace {

using classad::Ad;

/// As HTCondor rounds, so that a slot suits later jobs that ask for about as much.
constexpr std::int64_t memory_step_mib = 128;
constexpr std::int64_t disk_step_kib = 1024;
/// Far above any machine, and far enough below overflow to round and add.
constexpr double largest_request = 1e17;

std::optional<std::int64_t> amount_asked(classad::Name name, std::int64_t fallback, const Ad& job,
                                         const classad::Environment& environment) {
  if (job.find(name) == nullptr) return fallback;
  const auto amount = classad::real_of(name, job, environment);
  if (!amount || std::isnan(*amount) || *amount < 0) return std::nullopt;
  return static_cast<std::int64_t>(std::ceil(std::min(*amount, largest_request)));
}

/// Rounds up, unless only the exact request would fit.
std::int64_t rounded(std::int64_t asked, std::int64_t step, std::int64_t available) {
  const std::int64_t whole_steps = (asked + step - 1) / step * step;
  return whole_steps <= available ? whole_steps : asked;
}

bool requirements_hold(const Ad& my, const Ad& target, classad::Environment environment) {
  environment.target = &target;
  return classad::evaluate("Requirements"_attr, my, environment).is_true();
}

}  // namespace

Resources& Resources::operator+=(const Resources& other) {
  *this = {cpus + other.cpus, memory_mib + other.memory_mib, disk_kib + other.disk_kib};
  return *this;
}

Resources& Resources::operator-=(const Resources& other) {
  return *this += {-other.cpus, -other.memory_mib, -other.disk_kib};
}

Resources resources_of(const Ad& slot) {
  const auto amount = [&](classad::Name name) {
    return std::clamp<std::int64_t>(classad::integer_of(name, slot).value_or(0), 0,
                                    static_cast<std::int64_t>(largest_request));
  };
  return {amount("Cpus"_attr), amount("Memory"_attr), amount("Disk"_attr)};
}

void set_resources(Ad& slot, const Resources& resources) {
  slot.set("Cpus"_attr, resources.cpus);
  slot.set("Memory"_attr, resources.memory_mib);
  slot.set("Disk"_attr, resources.disk_kib);
}

std::optional<Resources> request_of(const Ad& job, const Ad& slot, classad::Environment environment) {
  environment.target = &slot;
  const auto cpus = amount_asked("RequestCpus"_attr, 1, job, environment);
  const auto memory = amount_asked("RequestMemory"_attr, memory_step_mib, job, environment);
  const auto disk = amount_asked("RequestDisk"_attr, disk_step_kib, job, environment);
  if (!cpus || !memory || !disk) return std::nullopt;
  // A share of nothing could be carved without end.
  return Resources{std::max<std::int64_t>(*cpus, 1), std::max<std::int64_t>(*memory, 1), *disk};
}

bool accept_each_other(const Ad& job, const Ad& slot, classad::Environment environment) {
  return requirements_hold(job, slot, environment) && requirements_hold(slot, job, environment);
}

std::optional<Resources> fit(const Ad& job, const Ad& slot, const classad::Environment& environment) {
  const Resources left = resources_of(slot);
  if (left.cpus == 0 || !accept_each_other(job, slot, environment)) return std::nullopt;
  const auto asked = request_of(job, slot, environment);
  if (!asked || asked->cpus > left.cpus || asked->memory_mib > left.memory_mib ||
      asked->disk_kib > left.disk_kib) {
    return std::nullopt;
  }
  return Resources{asked->cpus, rounded(asked->memory_mib, memory_step_mib, left.memory_mib),
                   rounded(asked->disk_kib, disk_step_kib, left.disk_kib)};
}

Ad when_empty(Ad slot) {
  const auto total = [&](classad::Name name) { return classad::integer_of(name, slot).value_or(0); };
  set_resources(slot,
                {total("TotalSlotCpus"_attr), total("TotalSlotMemory"_attr), total("TotalSlotDisk"_attr)});
  return slot;
}

}  // namespace kettle
