#include "actors/machine/devices.hpp"

#include <algorithm>
#include <numeric>

#include "config/submit/words.hpp"

namespace kettle {
namespace {

using classad::Ad;

classad::Value list_of(const std::vector<Ad>& gpus, const std::vector<std::size_t>& chosen) {
  std::vector<classad::Expr> items;
  items.reserve(chosen.size());
  for (const std::size_t index : chosen) items.emplace_back(classad::Value::ad(gpus[index]));
  return classad::Value::list(std::move(items));
}

bool suits(const Ad& job, const std::vector<Ad>& gpus, std::size_t index) {
  Ad only_that_one;
  only_that_one.set("AvailableGPUs"_attr, list_of(gpus, {index}));
  return gpus_that_suit(job, only_that_one, {}) > 0;
}

std::vector<std::size_t> free_among(const std::vector<bool>& taken) {
  std::vector<std::size_t> free;
  for (std::size_t index = 0; index < taken.size(); ++index) {
    if (!taken[index]) free.push_back(index);
  }
  return free;
}

}  // namespace

Devices::Devices(DeviceSetup setup)
    : setup_(std::move(setup)), gpu_taken_(setup_.gpus.size()), core_users_(setup_.cores.size()) {}

void Devices::take(ClaimId claim, const Ad& job, const Resources& share, Ad& slot) {
  if (setup_.gpus.empty() && setup_.cores.empty()) return;
  Holding& holding = holdings_[claim];
  if (const auto wanted = share.others.find("GPUs"); wanted != share.others.end()) {
    holding.gpus = free_among(gpu_taken_);
    std::stable_partition(holding.gpus.begin(), holding.gpus.end(),
                          [&](std::size_t index) { return suits(job, setup_.gpus, index); });
    holding.gpus.resize(std::min(holding.gpus.size(), static_cast<std::size_t>(wanted->second)));
  }
  holding.cores.resize(core_users_.size());
  std::iota(holding.cores.begin(), holding.cores.end(), 0);
  std::ranges::stable_sort(holding.cores, {}, [&](std::size_t index) { return core_users_[index]; });
  holding.cores.resize(std::min(holding.cores.size(), static_cast<std::size_t>(share.cpus)));
  std::ranges::sort(holding.cores);

  std::string gpus;
  for (const std::size_t index : holding.gpus) {
    gpu_taken_[index] = true;
    submit::append_piece(gpus, ",", classad::string_of("Id"_attr, setup_.gpus[index]).value_or(""));
  }
  std::string cores;
  for (const std::size_t index : holding.cores) {
    ++core_users_[index];
    submit::append_piece(cores, ",", std::to_string(setup_.cores[index]));
  }
  if (!setup_.gpus.empty()) slot.set("AvailableGPUs"_attr, list_of(setup_.gpus, holding.gpus));
  if (!gpus.empty()) slot.set("AssignedGPUs"_attr, gpus);
  if (!cores.empty()) slot.set("AssignedCores"_attr, cores);
}

void Devices::give_back(ClaimId claim) {
  const auto holding = holdings_.extract(claim);
  if (!holding) return;
  for (const std::size_t index : holding.mapped().gpus) gpu_taken_[index] = false;
  for (const std::size_t index : holding.mapped().cores) --core_users_[index];
}

void Devices::describe_free(Ad& unclaimed) const {
  if (!setup_.gpus.empty()) unclaimed.set("AvailableGPUs"_attr, list_of(setup_.gpus, free_among(gpu_taken_)));
}

}  // namespace kettle
