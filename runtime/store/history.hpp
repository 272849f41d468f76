#pragma once

#include "runtime/store/cluster_cache.hpp"
#include "runtime/store/database.hpp"
#include "runtime/store/job_filter.hpp"

namespace kettle {

/// One page of the history, as `filter` selects it. It throws `DatabaseFailure`.
HistoryPage read_history(Database& database, ClusterCache& clusters, const JobFilter& filter,
                         const QueryHistory& query);

}  // namespace kettle
