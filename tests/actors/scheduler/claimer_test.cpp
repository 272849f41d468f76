#include <gmock/gmock.h>

#include "actors/scheduler/scheduler.hpp"
#include "tests/runtime/store/clusters.hpp"
#include "tests/support/actor_probe.hpp"

namespace kettle {
namespace {

using namespace kettle::testing;

TEST(Claimer, AMatchDoesNotOutliveTheManagerThatCountedItAgainstLimits) {
  const auto cluster = cluster_of(1, {"ada", 1000}, {queue_of(1, {{"concurrency_limits", "db"}})});
  Scheduler scheduler({.node = {"ash"}, .recovered = {.clusters = {{cluster, {{{{1}, 0, 0}}}}}}});
  ActorProbe probe;
  const auto register_with = [&](LinkId manager) {
    probe.deliver(scheduler, ManagerReached{manager});
    probe.deliver(scheduler, MatchingAttributes{1, std::vector<std::string>{}});
    probe.wake(scheduler);
    return probe.take<UpdateDemand>();
  };
  probe.run([&](Context& context) { scheduler.start(context); });
  probe.deliver(scheduler, Match{{7}, register_with({1}).classes.at(0).id, {"birch"}});
  EXPECT_EQ(probe.take<RequestIntroduction>().machine.value, "birch");

  EXPECT_THAT(register_with({2}).declined, ::testing::ElementsAre(ClaimId{7}));
  EXPECT_FALSE(probe.try_take<RequestIntroduction>());
}

}  // namespace
}  // namespace kettle
