#pragma once

#include <map>
#include <set>

#include "runtime/actor/context.hpp"
#include "runtime/store/recovered.hpp"
#include "tests/simulation/timeline.hpp"

namespace kettle::simulation {

/// A node's disk, which outlives its crashes.
struct Durable {
  std::map<ClusterId, AddCluster> clusters;
  std::map<JobId, StoredJobs> queue;
  std::map<JobId, classad::Ad> history;
  std::vector<JobEvent> events;
  Recovered pool;
  /// The outputs that have been placed, and the sandboxes that exist.
  std::set<std::string> outputs;
  std::set<std::string> sandboxes;
  /// The checkpoints that are whole, and what has come of streams.
  std::set<std::string> spool;
  std::map<std::string, std::string> streams;
  bool scratch_is_full = false;

  void apply(const Change& change);
  [[nodiscard]] Recovered recover() const;
};

class FakeStore {
 public:
  using Protocol = StoreProtocol;

  FakeStore(Timeline& timeline, Durable& durable) : timeline_(timeline), durable_(durable) {}
  void handle(Context& context, Commit commit);
  void wake(Context& context);

 private:
  Timeline& timeline_;
  Durable& durable_;
  std::vector<std::pair<Origin, Commit>> waiting_;
};

struct FakeArchive {
  using Protocol = kettle::Protocol<ActorKind::archive, FromThisNode<LookUpToken>>;
  void handle(Context& context, const LookUpToken& request) const;
  const Durable& durable;
};

}  // namespace kettle::simulation
