#pragma once

// Says what holds waiting jobs back, and how each submitter stands. Each answer takes a bounded time.

#include "actors/negotiator/market.hpp"

namespace kettle::negotiation {

ClassesExplained explain(Market& market, const ExplainClasses& request);
PoolExplained explain_pool(Market& market);
UsagePage list_usage(Market& market, const QueryUsage& query);

}  // namespace kettle::negotiation
