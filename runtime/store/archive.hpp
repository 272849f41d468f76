#pragma once

#include <utility>

#include "runtime/actor/context.hpp"
#include "runtime/store/cluster_cache.hpp"
#include "runtime/store/database.hpp"
#include "runtime/store/protocol.hpp"

namespace kettle {

/// Answers from what has been committed, so that no query holds up the store's writer.
class Archive {
 public:
  using Protocol = ArchiveProtocol;

  explicit Archive(Database database) : database_(std::move(database)) {}

  void handle(Context& context, const QueryHistory& query);
  void handle(Context& context, const ReadEvents& request);
  void handle(Context& context, const LookUpToken& request);

 private:
  Database database_;
  ClusterCache clusters_;
};

}  // namespace kettle
