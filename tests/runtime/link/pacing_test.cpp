// The gateway's treatment of users who flood or stall, on sockets that are only counters.

#include <gtest/gtest.h>

#include "messages/scheduler_requests.hpp"
#include "runtime/link/gateway.hpp"
#include "runtime/link/limits.hpp"
#include "tests/support/actor_probe.hpp"
#include "tests/support/temporary_folder.hpp"

namespace kettle::testing {
namespace {

using namespace link_limits;

constexpr std::size_t turns = max_user_load / request_load;

class Paced : public ::testing::Test, Sockets {
 protected:
  struct Socket {
    bool reading = true;
    bool stalled = false;
    std::size_t unsent = 0;
    FrameReader written;
  };

  LinkId connect(const std::string& user) {
    probe.deliver(gateway, Accepted{std::make_shared<Descriptor>(),
                                    {.roles = Roles::user, .account = {user, std::uint32_t(user[0])}},
                                    true});
    const LinkId link = sockets.rbegin()->first;
    send(link, Hello{});
    return link;
  }

  void receive(LinkId link, std::string_view bytes) {
    probe.run([&](Context& context) { gateway.received(context, link, bytes); });
  }

  /// Fewer than `count` if the gateway stops reading.
  void send(LinkId link, const std::any& request, std::size_t count = 1) {
    while (count-- > 0 && sockets[link].reading) receive(link, pack_frame({{++requests}}, request).value());
  }

  /// The links of the requests that have reached an actor and have no answer, in order.
  std::vector<LinkId> working() {
    std::erase_if(probe.sent, [](const Letter& letter) { return letter.from.sender.link == LinkId{}; });
    std::vector<LinkId> links;
    for (const Letter& letter : probe.sent) links.push_back(letter.from.sender.link);
    return links;
  }

  void answer_oldest(const std::any& reply = Done{}) {
    const Origin asker = probe.sent.at(0).from;
    probe.sent.pop_front();
    probe.deliver(gateway,
                  SendFrame{asker.sender.link, pack_frame({asker.request}, reply).value(), asker.request});
  }

  std::optional<Error> error_on(LinkId link) {
    while (const auto frame = sockets[link].written.next().value()) {
      if (const auto* error = std::any_cast<Error>(&frame->message)) return *error;
    }
    return std::nullopt;
  }

  TemporaryFolder folder;
  Gateway gateway{{Identity::load_or_make(folder / "key").value(), Roles::submit}, *this};
  ActorProbe probe;
  std::map<LinkId, Socket> sockets;
  std::uint64_t requests = 0;

 private:
  void adopt(LinkId link, Descriptor /*socket*/, std::size_t /*read_bytes*/) override { sockets[link]; }
  std::size_t write(LinkId link, std::string_view bytes) override {
    Socket& socket = sockets[link];
    socket.written.append(bytes);
    return socket.unsent += socket.stalled ? bytes.size() : 0;
  }
  void set_reading(LinkId link, bool reading) override { sockets[link].reading = reading; }
  void close(LinkId /*link*/) override {}
};

TEST_F(Paced, AFloodOnManyLinksPutsAFewRequestsAheadOfAnotherUsers) {
  for (int count = 0; count < 20; ++count) {
    const LinkId link = connect("alice");
    send(link, QueryJobs{}, 10'000);
    EXPECT_FALSE(sockets[link].reading);
  }
  const LinkId bob = connect("bob");
  send(bob, QueryJobs{});
  ASSERT_EQ(working().size(), turns + 1);
  EXPECT_EQ(working().back(), bob);
}

TEST_F(Paced, ANewCommandOvertakesItsOwnUsersFloodAndEveryRequestGetsItsTurn) {
  for (int count = 0; count < 20; ++count) send(connect("alice"), QueryJobs{}, 10);
  for (int count = 0; count < 40; ++count) answer_oldest();
  const LinkId command = connect("alice");
  send(command, QueryJobs{});
  answer_oldest();
  EXPECT_EQ(working().back(), command);
  std::size_t answered = 41;
  for (; !working().empty(); ++answered) answer_oldest();
  EXPECT_EQ(answered, 201U);
}

TEST_F(Paced, HangingUpFreesNoTurn) {
  for (int count = 0; count < 20; ++count) {
    const LinkId link = connect("alice");
    send(link, QueryJobs{});
    probe.run([&](Context& context) { gateway.closed_by_peer(context, link); });
  }
  send(connect("alice"), QueryJobs{});
  EXPECT_EQ(working().size(), turns);
  answer_oldest();
  EXPECT_EQ(working().size(), turns);
}

TEST_F(Paced, RequestsThatOnlyWaitDoNotKeepTheirUserOut) {
  for (int count = 0; count < 20; ++count) send(connect("alice"), ReadEvents{.wait_ms = 60'000});
  for (std::size_t count = 0; count < turns; ++count) send(connect("alice"), TailJob{});
  const LinkId command = connect("alice");
  send(command, QueryJobs{});
  EXPECT_EQ(working().size(), 20 + turns);
  const Instant start = probe.now.steady;
  probe.wake(gateway);
  EXPECT_EQ(probe.now.steady - start, turn_time);
  EXPECT_EQ(working().back(), command);
}

TEST_F(Paced, ALinkThatDoesNotReadIsNotServedUntilItDoes) {
  const LinkId link = connect("alice");
  sockets[link].stalled = true;
  send(link, QueryJobs{}, 100);
  const TailData page{{std::string(max_unsent_to_ask, 'x')}};
  while (!working().empty()) answer_oldest(page);
  EXPECT_LT(sockets[link].unsent, (turns + 1) * max_unsent_to_ask);
  probe.run([&](Context& context) { gateway.sent(context, link, 0); });
  EXPECT_EQ(working().size(), turns);
}

TEST_F(Paced, HalfSentFramesTakeOnlySoMuchOfTheMemoryForEachUser) {
  const std::string half = std::string("\0\x7f\xff\xff", 4) + std::string(max_frame_bytes - 100, 'x');
  const LinkId bob = connect("bob");
  receive(bob, half);
  std::vector<LinkId> links;
  while (links.size() < max_user_bytes / max_frame_bytes + 3)
    receive(links.emplace_back(connect("alice")), half);
  EXPECT_EQ(std::ranges::count_if(links, [&](LinkId link) { return error_on(link).has_value(); }), 3);
  EXPECT_FALSE(error_on(bob));
}

TEST_F(Paced, WhoeverWaitsOnAStoreThatCannotBeWrittenIsToldWhy) {
  const LinkId follower = connect("alice");
  const LinkId submitter = connect("alice");
  send(follower, ReadEvents{.wait_ms = 60'000});
  send(submitter, Submit{});
  const Instant start = probe.now.steady;
  probe.deliver(gateway, StoreTrouble{"the disk is full"});
  probe.wake(gateway);
  EXPECT_EQ(probe.now.steady - start, stuck_time);
  EXPECT_NE(error_on(submitter).value().message.find("the disk is full"), std::string::npos);
  while (probe.wake_at) probe.wake(gateway);
  EXPECT_FALSE(error_on(follower));
}

}  // namespace
}  // namespace kettle::testing
