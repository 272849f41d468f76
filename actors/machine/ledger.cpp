#include "actors/machine/ledger.hpp"

#include <fmt/core.h>

namespace kettle {
namespace {

using classad::Ad;

void set_size(Ad& slot, const Resources& size) {
  slot.set("TotalSlotCpus"_attr, size.cpus);
  slot.set("TotalSlotMemory"_attr, size.memory_mib);
  slot.set("TotalSlotDisk"_attr, size.disk_kib);
}

void enter_state(Ad& slot, const char* state, UnixSeconds now) {
  slot.set("State"_attr, state);
  slot.set("Activity"_attr, "Idle");
  slot.set("EnteredCurrentState"_attr, now);
  slot.set("EnteredCurrentActivity"_attr, now);
}

Ad without_parent(Ad ad) {
  ad.set_parent(nullptr);
  return ad;
}

}  // namespace

Ledger::Ledger(const NodeName& machine, const Resources& total, Ad description, UnixSeconds now)
    : machine_(machine) {
  description.set("MyType"_attr, "Machine");
  description.set("Machine"_attr, machine.value);
  description.set("SlotID"_attr, 1);
  description.set("TotalCpus"_attr, static_cast<double>(total.cpus));
  description.set("TotalMemory"_attr, total.memory_mib);
  description.set("TotalDisk"_attr, total.disk_kib);
  description.set("HasFileTransfer"_attr, true);
  description.set("DaemonStartTime"_attr, now);
  description.set("Requirements"_attr, classad::parse("START").value());
  common_ = std::make_shared<const Ad>(std::move(description));

  unclaimed_ = Ad(common_);
  unclaimed_.set("Name"_attr, "slot1@" + machine.value);
  unclaimed_.set("SlotType"_attr, "Partitionable");
  unclaimed_.set("PartitionableSlot"_attr, true);
  enter_state(unclaimed_, "Unclaimed", now);
  set_size(unclaimed_, total);
  set_left(total);
}

Ledger::Entry& Ledger::carve(ClaimTerms terms, UnixSeconds now) {
  std::uint32_t number = 1;
  while (!numbers_.insert(number).second) ++number;

  Ad ad(common_);
  ad.set("Name"_attr, fmt::format("slot1_{}@{}", number, machine_.value));
  ad.set("DSlotId"_attr, number);
  ad.set("SlotType"_attr, "Dynamic");
  ad.set("DynamicSlot"_attr, true);
  ad.set("RemoteOwner"_attr, terms.owner + "@" + terms.scheduler.value);
  ad.set("RemoteUser"_attr, *ad.find("RemoteOwner"_attr));
  ad.set("ClientMachine"_attr, terms.scheduler.value);
  enter_state(ad, "Claimed", now);
  set_size(ad, terms.share);
  set_resources(ad, terms.share);

  const ClaimId claim = terms.claim;
  Entry& entry = claims_[claim] = {std::move(terms), number, std::move(ad)};
  set_left(Resources(left_) -= entry.terms.share);
  changed_.insert(claim);
  answered_.push_back(claim);
  return entry;
}

void Ledger::free(ClaimId claim) {
  const auto freed = claims_.extract(claim);
  if (!freed) return;
  numbers_.erase(freed.mapped().number);
  set_left(Resources(left_) += freed.mapped().terms.share);
  changed_.erase(claim);
  freed_.push_back(claim);
}

void Ledger::set_activity(ClaimId claim, const std::optional<JobId>& job, UnixSeconds now) {
  Ad& ad = claims_.at(claim).ad;
  ad.set("Activity"_attr, job ? "Busy" : "Idle");
  ad.set("EnteredCurrentActivity"_attr, now);
  job ? ad.set("JobId"_attr, to_string(*job)) : ad.erase("JobId"_attr);
  changed_.insert(claim);
}

void Ledger::close() {
  unclaimed_.set("State"_attr, "Drained");
  unclaimed_.set("Requirements"_attr, false);
  just_closed_ = true;
}

AdvertiseMachine Ledger::take_advertisement(bool everything) {
  AdvertiseMachine update{.unclaimed = without_parent(unclaimed_),
                          .freed = std::exchange(freed_, {}),
                          .answered = std::exchange(answered_, {})};
  just_closed_ = false;
  if (everything) {
    update.common = *common_;
    for (const auto& [claim, entry] : claims_) changed_.insert(claim);
  }
  for (const ClaimId claim : std::exchange(changed_, {})) {
    const Entry& entry = claims_.at(claim);
    update.slots.push_back({entry.terms, without_parent(entry.ad)});
  }
  return update;
}

void Ledger::set_left(const Resources& left) {
  left_ = left;
  set_resources(unclaimed_, left_);
  unclaimed_.set("NumDynamicSlots"_attr, claims_.size());
}

}  // namespace kettle
