#include "actors/machine/ledger.hpp"

#include <fmt/core.h>

#include "actors/machine/attributes.hpp"

namespace kettle {
namespace {

using classad::Ad;

void describe_claim(Ad& slot, const ClaimTerms& terms) {
  const Claimant& claimant = terms.claimant;
  slot.set("RemoteOwner"_attr, terms.owner + "@" + terms.scheduler.value);
  slot.set("RemoteUser"_attr, *slot.find("RemoteOwner"_attr));
  slot.set("ClientMachine"_attr, terms.scheduler.value);
  slot.set("CurrentRank"_attr, terms.rank);
  if (const std::string submitter = claimant.submitter(); !submitter.empty() && submitter != terms.owner)
    slot.set("AccountingGroup"_attr, submitter + "@" + terms.scheduler.value);
  if (!claimant.group.empty()) slot.set("RemoteGroup"_attr, claimant.group);
  std::string limits;
  for (const auto& [name, amount] : claimant.limits)
    limits += (limits.empty() ? "" : ",") + name + (amount == 1 ? "" : fmt::format(":{}", amount));
  if (!limits.empty()) slot.set("ConcurrencyLimits"_attr, limits);
}

void describe_draining(Ad& slot, const std::optional<std::string>& reason) {
  reason ? slot.set("Draining"_attr, true) : slot.erase("Draining"_attr);
  reason ? slot.set("DrainReason"_attr, *reason) : slot.erase("DrainReason"_attr);
}

Ad without_parent(Ad ad) {
  ad.set_parent(nullptr);
  return ad;
}

}  // namespace

Ledger::Ledger(const NodeName& machine, const Resources& total, Ad description, DeviceSetup devices,
               UnixSeconds now)
    : machine_(machine), total_cpus_(total.cpus), devices_(std::move(devices)) {
  description.set("MyType"_attr, "Machine");
  description.set("Machine"_attr, machine.value);
  description.set("SlotID"_attr, 1);
  description.set("TotalCpus"_attr, static_cast<double>(total.cpus));
  description.set("TotalMemory"_attr, total.memory_mib);
  description.set("TotalDisk"_attr, total.disk_kib);
  description.set("HasFileTransfer"_attr, true);
  description.set("DaemonStartTime"_attr, now);
  common_ = std::make_shared<const Ad>(std::move(description));

  unclaimed_ = Ad(common_);
  unclaimed_.set("Name"_attr, "slot1@" + machine.value);
  unclaimed_.set("SlotType"_attr, "Partitionable");
  unclaimed_.set("PartitionableSlot"_attr, true);
  unclaimed_.set("CurrentRank"_attr, 0.0);
  update_state(now);
  set_slot_size(unclaimed_, total);
  set_left(total);
}

Ledger::Entry& Ledger::carve(ClaimTerms terms, const Ad& job, UnixSeconds now) {
  std::uint32_t number = 1;
  while (!numbers_.insert(number).second) ++number;

  Ad ad(common_);
  ad.set("Name"_attr, fmt::format("slot1_{}@{}", number, machine_.value));
  ad.set("DSlotId"_attr, number);
  ad.set("SlotType"_attr, "Dynamic");
  ad.set("DynamicSlot"_attr, true);
  const Occupation occupation{.entered_activity = now, .entered_state = now};
  describe_claim(ad, terms);
  describe_occupation(ad, occupation, now);
  set_slot_size(ad, terms.share);
  set_resources(ad, terms.share);
  devices_.take(terms.claim, job, terms.share, ad);

  const ClaimId claim = terms.claim;
  Entry& entry = claims_[claim] = {std::move(terms), number, std::move(ad), occupation};
  set_left(Resources(left_) -= entry.terms.share);
  changed_.insert(claim);
  answered_.push_back(claim);
  return entry;
}

void Ledger::free(ClaimId claim, UnixSeconds now) {
  const auto freed = claims_.extract(claim);
  if (!freed) return;
  numbers_.erase(freed.mapped().number);
  devices_.give_back(claim);
  set_left(Resources(left_) += freed.mapped().terms.share);
  changed_.erase(claim);
  freed_.push_back(claim);
  if (is_closed()) update_state(now);
}

void Ledger::set_activity(ClaimId claim, const Occupation& occupation) {
  claims_.at(claim).occupation = occupation;
  changed_.insert(claim);
}

void Ledger::close(std::string reason, UnixSeconds now) {
  unclaimed_.set("Requirements"_attr, false);
  set_drain_reason(std::move(reason), now);
}

void Ledger::reopen(UnixSeconds now) {
  unclaimed_.erase("Requirements"_attr);
  set_drain_reason(std::nullopt, now);
}

void Ledger::set_drain_reason(std::optional<std::string> reason, UnixSeconds now) {
  drain_reason_ = std::move(reason);
  describe_draining(unclaimed_, drain_reason_);
  for (auto& [claim, entry] : claims_) {
    describe_draining(entry.ad, drain_reason_);
    changed_.insert(claim);
  }
  update_state(now);
}

void Ledger::add_to_all(const Ad& attributes) {
  Ad common = *common_;
  common.update(attributes);
  unclaimed_.set_parent(common_ = std::make_shared<const Ad>(std::move(common)));
}

bool Ledger::set_kept_by_owner(bool is_kept, UnixSeconds now) {
  if (std::exchange(kept_by_owner_, is_kept) == is_kept) return false;
  update_state(now);
  return true;
}

void Ledger::update_state(UnixSeconds now) {
  const auto enter = [&](classad::Name name, const char* value) {
    if (classad::string_of(name, unclaimed_) == value) return false;
    unclaimed_.set(name, value);
    unclaimed_.set("EnteredCurrentActivity"_attr, now);
    return true;
  };
  const char* open_state = kept_by_owner_ ? "Owner" : "Unclaimed";
  if (enter("State"_attr, is_closed() ? "Drained" : open_state))
    unclaimed_.set("EnteredCurrentState"_attr, now);
  enter("Activity"_attr, is_closed() && !claims_.empty() ? "Retiring" : "Idle");
  offer_changed_ = true;
}

void Ledger::show(const Conditions& conditions, UnixSeconds now) {
  describe_unclaimed(unclaimed_, conditions, now);
  for (auto& [claim, entry] : claims_) {
    describe_claimed(entry.ad, conditions, entry.terms.share.cpus, now);
    changed_.insert(claim);
  }
  offer_changed_ = true;
}

AdvertiseMachine Ledger::take_advertisement(bool everything, UnixSeconds now) {
  AdvertiseMachine update{.unclaimed = without_parent(unclaimed_),
                          .freed = std::exchange(freed_, {}),
                          .answered = std::exchange(answered_, {})};
  offer_changed_ = false;
  if (everything) {
    update.common = *common_;
    for (const auto& [claim, entry] : claims_) changed_.insert(claim);
  }
  for (const ClaimId claim : std::exchange(changed_, {})) {
    Entry& entry = claims_.at(claim);
    describe_occupation(entry.ad, entry.occupation, now);
    update.slots.push_back({entry.terms, without_parent(entry.ad)});
  }
  return update;
}

void Ledger::set_left(const Resources& left) {
  left_ = left;
  set_resources(unclaimed_, left_);
  devices_.describe_free(unclaimed_);
  unclaimed_.set("NumDynamicSlots"_attr, claims_.size());
}

}  // namespace kettle
