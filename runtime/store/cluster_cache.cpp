#include "runtime/store/cluster_cache.hpp"

#include <algorithm>

namespace kettle {
namespace {

constexpr std::size_t max_clusters = 256;
constexpr std::size_t max_bytes = std::size_t{16} << 20U;

std::size_t bytes_of(const submit::Cluster& cluster) {
  constexpr std::size_t bytes_per_shared_ad = 4096;
  std::size_t bytes = cluster.description().items.memory_bytes();
  for (const QueueStatement& statement : cluster.description().statements) {
    bytes += bytes_per_shared_ad;
    for (const SubmitCommand& command : statement.commands) bytes += command.value.size();
  }
  return bytes;
}

}  // namespace

SharedCluster ClusterCache::find(ClusterId id) {
  const auto found = std::find_if(clusters_.begin(), clusters_.end(),
                                  [id](const SharedCluster& cluster) { return cluster->facts().id == id; });
  if (found == clusters_.end()) return nullptr;
  clusters_.splice(clusters_.begin(), clusters_, found);
  return clusters_.front();
}

void ClusterCache::add(SharedCluster cluster) {
  bytes_ += bytes_of(*cluster);
  clusters_.push_front(std::move(cluster));
  // A few stay whatever their size, or the history of two large sweeps would load one for each record.
  constexpr std::size_t min_clusters = 4;
  while (clusters_.size() > max_clusters || (bytes_ > max_bytes && clusters_.size() > min_clusters)) {
    bytes_ -= bytes_of(*clusters_.back());
    clusters_.pop_back();
  }
}

}  // namespace kettle
