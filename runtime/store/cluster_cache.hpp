#pragma once

#include <list>

#include "runtime/store/protocol.hpp"

namespace kettle {

/// The compiled clusters that were used last, bounded in number and in bytes.
class ClusterCache {
 public:
  /// Null if it is not here.
  SharedCluster find(ClusterId id);
  void add(SharedCluster cluster);

 private:
  /// The latest first.
  std::list<SharedCluster> clusters_;
  std::size_t bytes_ = 0;
};

}  // namespace kettle
