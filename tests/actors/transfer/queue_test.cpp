#include "actors/transfer/queue.hpp"

#include <gtest/gtest.h>

#include "tests/support/actor_probe.hpp"

namespace kettle::testing {
namespace {

class ReconfiguredQueue : public ::testing::Test {
 protected:
  void ask(std::uint64_t transfer, std::uint32_t count) {
    probe.origin.sender = {ActorKind::file_sender, {}, {transfer}};
    probe.deliver(queue, AskForTurns{.ticket = {"ada"}, .count = count});
  }

  void reconfigure(const TransferQueueSetup& setup) {
    probe.deliver(queue, ReconfigureTransfers{std::make_shared<const TransferQueueSetup>(setup)});
  }

  std::uint32_t turns() {
    std::uint32_t count = 0;
    while (const auto granted = probe.try_take<TurnsGranted>()) count += granted->count;
    return count;
  }

  ActorProbe probe;
  TransferQueue queue{{.max_transfers = 1}};
};

TEST_F(ReconfiguredQueue, TransfersUnderWayGainAndLosePlaces) {
  ask(1, 8);
  ask(2, 8);
  EXPECT_EQ(turns(), 9U);
  reconfigure({.max_transfers = 2});
  EXPECT_EQ(turns(), 7U);
  reconfigure({.max_transfers = 1});
  ask(1, 8);
  ask(2, 8);
  EXPECT_EQ(turns(), 8U);
}

TEST_F(ReconfiguredQueue, NothingIsOwedForABandwidthThatIsLifted) {
  reconfigure({.max_transfers = 1, .bytes_per_second = 64 << 10});
  ask(1, 8);
  EXPECT_EQ(turns(), 1U);
  reconfigure({.max_transfers = 1});
  EXPECT_EQ(turns(), 7U);
}

}  // namespace
}  // namespace kettle::testing
