#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "actors/machine/devices.hpp"
#include "messages/collector.hpp"
#include "messages/slot.hpp"

namespace kettle {

/// Who holds what of a machine, and the ads that say so.
class Ledger {
 public:
  struct Entry {
    ClaimTerms terms;
    std::uint32_t number = 0;
    /// The dynamic slot. Its parent is the machine's common ad.
    classad::Ad ad;
    Occupation occupation;
    Proxy<SlotProtocol> slot;
  };

  /// `description` is what the machine says of itself besides its resources.
  Ledger(const NodeName& machine, const Resources& total, classad::Ad description, DeviceSetup devices,
         UnixSeconds now);

  /// The partitionable slot.
  [[nodiscard]] const classad::Ad& unclaimed() const { return unclaimed_; }
  [[nodiscard]] const std::map<ClaimId, Entry>& claims() const { return claims_; }
  [[nodiscard]] std::int64_t free_cpus() const { return left_.cpus; }
  [[nodiscard]] std::int64_t claimed_cpus() const { return total_cpus_ - left_.cpus; }
  [[nodiscard]] bool is_closed() const { return drain_reason_.has_value(); }

  /// The share must fit.
  Entry& carve(ClaimTerms terms, const classad::Ad& job, UnixSeconds now);
  void refuse(ClaimId claim) { answered_.push_back(claim); }
  void free(ClaimId claim, UnixSeconds now);
  void set_activity(ClaimId claim, const Occupation& occupation);
  /// A closed machine matches nothing.
  void close(std::string reason, UnixSeconds now);
  void reopen(UnixSeconds now);
  /// Adds to what every slot says. It must come before the first claim and the first advertisement.
  void add_to_all(const classad::Ad& attributes);
  /// Whether its policy would refuse any job just now. Returns whether that is news.
  bool set_kept_by_owner(bool is_kept, UnixSeconds now);
  /// Brings every ad up to date.
  void show(const Conditions& conditions, UnixSeconds now);

  /// Whether anything that matching reads has changed since the last advertisement.
  [[nodiscard]] bool has_news() const { return offer_changed_ || !answered_.empty() || !freed_.empty(); }
  [[nodiscard]] bool has_activity() const { return !changed_.empty(); }
  /// What has changed since the last one, or everything.
  AdvertiseMachine take_advertisement(bool everything, UnixSeconds now);

 private:
  void set_left(const Resources& left);
  void set_drain_reason(std::optional<std::string> reason, UnixSeconds now);
  void update_state(UnixSeconds now);

  NodeName machine_;
  std::shared_ptr<const classad::Ad> common_;
  classad::Ad unclaimed_;
  std::int64_t total_cpus_;
  Resources left_;
  Devices devices_;
  std::map<ClaimId, Entry> claims_;
  std::set<std::uint32_t> numbers_;
  std::set<ClaimId> changed_;
  std::vector<ClaimId> freed_;
  std::vector<ClaimId> answered_;
  std::optional<std::string> drain_reason_;
  bool kept_by_owner_ = false;
  bool offer_changed_ = false;
};

}  // namespace kettle
