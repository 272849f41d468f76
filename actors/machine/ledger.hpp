#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

#include "actors/machine/devices.hpp"
#include "messages/collector.hpp"
#include "messages/set_aside.hpp"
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
  /// What every slot says.
  [[nodiscard]] const std::shared_ptr<const classad::Ad>& common() const { return common_; }
  [[nodiscard]] const std::map<ClaimId, Entry>& claims() const { return claims_; }
  [[nodiscard]] std::int64_t free_cpus() const {
    return std::max<std::int64_t>(total_.cpus - claimed_.cpus, 0);
  }
  [[nodiscard]] std::int64_t claimed_cpus() const { return claimed_.cpus; }
  [[nodiscard]] bool is_closed() const { return drain_reason_.has_value(); }

  /// The share must fit.
  Entry& carve(ClaimTerms terms, const classad::Ad& job, UnixSeconds now);
  void refuse(ClaimId claim) { answered_.push_back(claim); }
  void free(ClaimId claim, UnixSeconds now);
  void set_activity(ClaimId claim, const Occupation& occupation);
  /// A closed machine matches nothing.
  void close(std::string reason, UnixSeconds now);
  void reopen(UnixSeconds now);
  void set_aside(std::vector<SetAside> all, UnixSeconds now);
  /// Claims keep their shares. While those come to more than the new total, nothing is left.
  void revise(const Resources& total, classad::Ad description);
  /// Adds to what every slot says.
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
  void set_common(classad::Ad common);
  void show_what_is_left();
  void update_requirements();
  [[nodiscard]] bool takes_no_job() const;
  void set_drain_reason(std::optional<std::string> reason, UnixSeconds now);
  void update_state(UnixSeconds now);

  NodeName machine_;
  std::shared_ptr<const classad::Ad> common_;
  classad::Ad unclaimed_;
  UnixSeconds started_at_;
  Resources total_;
  Resources claimed_;
  Devices devices_;
  std::map<ClaimId, Entry> claims_;
  std::set<std::uint32_t> numbers_;
  std::set<ClaimId> changed_;
  std::vector<ClaimId> freed_;
  std::vector<ClaimId> answered_;
  std::optional<std::string> drain_reason_;
  std::vector<SetAside> set_aside_;
  bool kept_by_owner_ = false;
  bool offer_changed_ = false;
  /// The manager reads the totals, and what the ads want to know of jobs, only from a whole advertisement.
  bool owes_everything_ = false;
};

}  // namespace kettle
