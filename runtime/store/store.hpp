#pragma once

#include <utility>
#include <vector>

#include "runtime/actor/context.hpp"
#include "runtime/store/database.hpp"
#include "runtime/store/protocol.hpp"

namespace kettle {

/// The store's one writer. All the commits that are waiting share a transaction, and so a sync.
class Store {
 public:
  using Protocol = StoreProtocol;

  explicit Store(Database database) : database_(std::move(database)) {}

  void handle(Context& context, Commit commit);
  void wake(Context& context);

 private:
  struct Waiting {
    Origin requester;
    Commit commit;
  };

  Result<> commit_waiting();

  Database database_;
  std::vector<Waiting> waiting_;
  bool disk_refuses_ = false;
};

}  // namespace kettle
