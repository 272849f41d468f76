#include "runtime/store/records.hpp"

#include <fmt/core.h>

#include "messages/codec.hpp"

namespace kettle {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{256} << 10U;

}  // namespace

template <class T>
std::string to_blob(const T& value) {
  return codec::pack(value);
}

template <class T>
T from_blob(std::string_view blob) {
  auto value = codec::unpack<T>(blob);
  if (!value) throw DatabaseFailure("a record is damaged: " + value.error().message);
  return std::move(*value);
}

template std::string to_blob(const classad::Ad&);
template std::string to_blob(const StoredJobs&);
template std::string to_blob(const JobEvent&);
template std::string to_blob(const StoredEvent&);
template std::string to_blob(const Invitation&);
template std::string to_blob(const Member&);
template std::string to_blob(const Membership&);
template std::string to_blob(const StoredUsage&);
template classad::Ad from_blob(std::string_view);
template StoredJobs from_blob(std::string_view);
template JobEvent from_blob(std::string_view);
template StoredEvent from_blob(std::string_view);
template Invitation from_blob(std::string_view);
template Member from_blob(std::string_view);
template Membership from_blob(std::string_view);
template StoredUsage from_blob(std::string_view);

void save_cluster(Database& database, const submit::Cluster& cluster) {
  const submit::ClusterFacts& facts = cluster.facts();
  const ClusterDescription& whole = cluster.description();
  // Naming every field makes it a compile error to add one and not store it.
  const auto& [directory, seed, statements, items, environment] = whole;
  const ClusterDescription without_items{directory, seed, statements, {}, environment};
  database.run("INSERT INTO clusters (id, owner, facts, description) VALUES (?, ?, ?, ?)", facts.id.value,
               facts.owner.name, to_blob(facts), to_blob(without_items));

  for (std::size_t first = 0; first < items.size();) {
    const ItemList chunk = items.chunk(first, chunk_bytes);
    database.run("INSERT INTO items (cluster, first_item, items) VALUES (?, ?, ?)", facts.id.value, first,
                 to_blob(chunk));
    first += chunk.size();
  }
}

SharedCluster load_cluster(Database& database, ClusterId id) {
  Rows row = database.query("SELECT facts, description FROM clusters WHERE id = ?", id.value);
  if (!row.next()) throw DatabaseFailure(fmt::format("cluster {} is missing", id.value));
  auto description = from_blob<ClusterDescription>(row.bytes(1));

  Rows chunks = database.query("SELECT items FROM items WHERE cluster = ? ORDER BY first_item", id.value);
  while (chunks.next()) description.items.append(from_blob<ItemList>(chunks.bytes(0)));
  description.items.shrink_to_fit();

  auto cluster =
      submit::Cluster::compile(from_blob<submit::ClusterFacts>(row.bytes(0)), std::move(description));
  if (!cluster) throw UnusableCluster(fmt::format("cluster {}: {}", id.value, cluster.error().message));
  return std::move(*cluster);
}

}  // namespace kettle
