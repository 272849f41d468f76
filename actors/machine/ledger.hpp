#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>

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
    Proxy<SlotProtocol> slot;
  };

  /// `description` is what the machine says of itself besides its resources.
  Ledger(const NodeName& machine, const Resources& total, classad::Ad description, UnixSeconds now);

  /// The partitionable slot.
  [[nodiscard]] const classad::Ad& unclaimed() const { return unclaimed_; }
  [[nodiscard]] const std::map<ClaimId, Entry>& claims() const { return claims_; }

  /// The share must fit.
  Entry& carve(ClaimTerms terms, UnixSeconds now);
  void refuse(ClaimId claim) { answered_.push_back(claim); }
  void free(ClaimId claim);
  void set_activity(ClaimId claim, const std::optional<JobId>& job, UnixSeconds now);
  /// From now on the machine matches nothing.
  void close();

  /// Whether anything that matching reads has changed since the last advertisement.
  [[nodiscard]] bool has_news() const { return just_closed_ || !answered_.empty() || !freed_.empty(); }
  [[nodiscard]] bool has_activity() const { return !changed_.empty(); }
  /// What has changed since the last one, or everything.
  AdvertiseMachine take_advertisement(bool everything);

 private:
  void set_left(const Resources& left);

  NodeName machine_;
  std::shared_ptr<const classad::Ad> common_;
  classad::Ad unclaimed_;
  Resources left_;
  std::map<ClaimId, Entry> claims_;
  std::set<std::uint32_t> numbers_;
  std::set<ClaimId> changed_;
  std::vector<ClaimId> freed_;
  std::vector<ClaimId> answered_;
  bool just_closed_ = false;
};

}  // namespace kettle
