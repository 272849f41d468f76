#pragma once

// Which claims are to end with the job that they are running.

#include "actors/negotiator/market.hpp"
#include "actors/negotiator/room.hpp"

namespace kettle::negotiation {

/// A claim is kept for this long from one whose lead is slight, so that short jobs take turns in batches.
inline constexpr Duration shortest_turn = std::chrono::seconds(1);

/// Revokes claims for one submitter's classes: those of submitters over their share, and those of the same
/// submitter's later jobs. Any of them may end first, so it takes each that would let a job start, whether by
/// its room on a machine or by what it holds of a cap. Those not needed are matched again as they end.
class Revoker {
 public:
  Revoker(Market& market, Fitter& fitter, Submitter& waiting);

  /// Goes on from where the class's search had come to.
  void revoke_for(Demand& demand);
  /// Whether it passed over a claim only because it has yet to have its turn.
  [[nodiscard]] bool awaits_a_turn() const { return awaits_a_turn_; }

 private:
  void go_through(Demand& demand, const Submitter& holder);
  bool would_start(const Demand& demand, const Holding& holding);
  /// What the class would draw on a machine that has room for it now, if one has.
  const std::optional<Amounts>& draws_elsewhere(const Demand& demand);

  Market& market_;
  Fitter& fitter_;
  Submitter& waiting_;
  std::vector<const Submitter*> holders_;
  /// Of the submitter's own classes that have claims.
  std::optional<JobOrder> last_running_;
  const Demand* elsewhere_for_ = nullptr;
  std::optional<Amounts> elsewhere_;
  bool awaits_a_turn_ = false;
};

/// Revokes the claims under any cap that is exceeded. They are matched again up to it.
void revoke_excess(Market& market);

}  // namespace kettle::negotiation
