#pragma once

// What the negotiator knows of supply and demand.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "messages/negotiator.hpp"
#include "messages/time.hpp"

namespace kettle::negotiation {

/// Rises with every change that could let a machine take a job that it could not before.
using Revision = std::uint64_t;

struct ClassKey {
  NodeName scheduler;
  ClassId id;
  auto operator<=>(const ClassKey&) const = default;
};

struct Holding {
  ClaimTerms terms;
  bool revoked = false;
};

struct Offer {
  LinkId link;
  Fingerprint fingerprint;
  /// As the machine last said.
  Resources advertised;
  /// Matched, and not yet answered by the machine.
  Resources promised;
  /// The partitionable slot, with what is advertised less what is promised.
  classad::Ad slot;
  std::map<ClaimId, Holding> claims;
  /// Schedulers that it is not to be matched with, and until when.
  std::map<NodeName, Instant> avoided_by;
  Revision revision = 0;
};

struct Demand {
  classad::Ad ad;
  std::string owner;
  JobOrder order;
  std::uint64_t waiting = 0;
  /// Matches that `waiting` does not yet allow for.
  std::uint64_t matched = 0;
  /// No machine fitted as of this revision, so only those that have changed since need a look.
  Revision checked_through = 0;
  /// Whether any machine could take it once empty. Unknown until it is needed.
  std::optional<bool> fits_somewhere;

  [[nodiscard]] std::uint64_t unmet() const { return waiting > matched ? waiting - matched : 0; }
};

struct Owner {
  /// Cores claimed or promised.
  std::int64_t cores = 0;
  /// The latest match, by which owners with as many cores take turns.
  ClaimId last_served;
  /// The classes with jobs waiting, the most deserving first.
  std::set<std::pair<JobOrder, ClassKey>> queue;
};

/// A match, until both the scheduler and the machine have accounted for it.
struct Promise {
  ClaimTerms terms;
  NodeName machine;
  Instant expires;
  bool awaits_scheduler = true;
  bool awaits_machine = true;
};

/// Keeps the books straight as ads, demand and matches come and go. It makes no decision.
class Market {
 public:
  void update_machine(const MachineChanged& change);
  void remove_machine(const NodeName& name);
  void avoid(const NodeName& scheduler, const NodeName& machine, Instant until);

  void update_class(const NodeName& scheduler, ClassDemand update);
  void remove_class(const ClassKey& key);
  void remove_classes_of(const NodeName& scheduler);

  void promise(Promise promise);
  /// The scheduler has accounted for the match. If it declined, the machine never will.
  void settle(const NodeName& scheduler, ClaimId claim, bool declined);

  /// Ends promises and avoidances whose time is up, and returns when the next one is.
  std::optional<Instant> expire(Instant now);
  /// Forgets every verdict, for when they may have changed with the clock.
  void forget_verdicts();

  std::map<NodeName, Offer>& machines() { return machines_; }
  std::map<std::string, Owner>& owners() { return owners_; }
  Demand* find_class(const ClassKey& key);
  /// The machines that have a core free, by revision.
  [[nodiscard]] const std::map<Revision, NodeName>& open_machines() const { return open_machines_; }
  [[nodiscard]] Revision revision() const { return revision_; }

 private:
  using Promises = std::map<ClaimId, Promise>;

  void refresh(const NodeName& name, Offer& offer);
  void release_machine(Promise& promise);
  void release_class(Promise& promise);
  void charge(const std::string& owner, std::int64_t cores);
  void dequeue(const ClassKey& key, const Demand& demand);

  std::map<NodeName, Offer> machines_;
  std::map<Revision, NodeName> open_machines_;
  Revision revision_ = 0;
  std::map<ClassKey, Demand> classes_;
  std::map<std::string, Owner> owners_;
  /// In order of claim, and so of expiry.
  Promises promises_;
  std::set<std::tuple<Instant, NodeName, NodeName>> avoidances_;
};

}  // namespace kettle::negotiation
