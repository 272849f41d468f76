#include "actors/negotiator/negotiator.hpp"

#include <gmock/gmock.h>

#include "tests/support/actor_probe.hpp"

namespace kettle::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

classad::Ad ad_of(std::initializer_list<std::pair<const char*, std::string>> attributes) {
  classad::Ad ad;
  for (const auto& [name, text] : attributes) ad.set(classad::Name(name), classad::parse(text).value());
  return ad;
}

/// The negotiator, with its schedulers and machines played by hand.
class NegotiatorTest : public ::testing::Test {
 protected:
  void start() {
    setup.fair_share.concurrency_limits["db"] = {3};
    negotiator.emplace(setup);
    probe.run([&](Context& context) { negotiator->start(context); });
  }

  template <class Message>
  void from_scheduler(std::uint64_t link, Message message) {
    probe.origin = {
        {ActorKind::scheduler, {link}},
        {},
        std::make_shared<const Principal>(Principal{Roles::submit, {"submit" + std::to_string(link)}})};
    probe.deliver(*negotiator, std::move(message));
  }

  void connect(std::uint64_t link, const LimitAmounts& held = {}) {
    from_scheduler(link, RegisterScheduler{});
    epoch = probe.take<MatchingAttributes>().epoch;
    from_scheduler(link, UpdateDemand{.epoch = epoch, .limits_held = held});
  }

  void want(std::uint64_t link, std::uint64_t id, const Claimant& claimant,
            const classad::Ad& job = ad_of({{"Requirements", "true"}})) {
    from_scheduler(link, UpdateDemand{epoch, {{{id}, job, claimant.user, 10, {0, {1}}, claimant}}});
  }

  void add_machine(const std::string& name, const Resources& size) {
    classad::Ad slot = ad_of({{"Requirements", "true"}, {"Tapes", "0"}, {"CustomResources", "\"Tapes\""}});
    set_slot_size(slot, size);
    set_resources(slot, size);
    probe.deliver(*negotiator, MachineChanged{.name = {name}, .unclaimed = slot, .fresh = true});
  }

  std::size_t matches_within(Duration time) {
    const Instant end = probe.now.steady + time;
    while (probe.wake_at && *probe.wake_at <= end) probe.wake(*negotiator);
    probe.now.steady = end;
    std::size_t count = 0;
    while (probe.try_take<Match>()) ++count;
    return count;
  }

  std::string explanation(std::uint64_t id) {
    probe.deliver(*negotiator, ExplainClasses{{"submit1"}, {{id}}});
    return probe.take<ClassesExplained>().classes.at(0).limits.at(0).text;
  }

  const Resources large{16, 16'384, 1 << 30, {{"Tapes", 2}}};
  const Claimant licensed{.user = "ada", .limits = {{"db", 1}}};
  NegotiatorSetup setup{{"manager"}};
  ActorProbe probe;
  std::optional<Negotiator> negotiator;
  std::uint64_t epoch = 0;
};

TEST_F(NegotiatorTest, PromisesCountAgainstCustomResources) {
  start();
  add_machine("ash", large);
  connect(1);
  want(1, 1, {"ada"}, ad_of({{"Requirements", "true"}, {"RequestTapes", "1"}}));
  EXPECT_EQ(matches_within(1s), 2U);
}

TEST_F(NegotiatorTest, ASchedulerThatIsOutOfReachKeepsItsFigureAndItsUnsettledMatches) {
  start();
  add_machine("ash", large);
  connect(1);
  connect(2, {{"db", 1}});
  want(2, 1, licensed);
  EXPECT_EQ(matches_within(1s), 2U);
  probe.deliver(*negotiator, LinkClosed{{2}});
  want(1, 1, licensed);
  EXPECT_EQ(matches_within(1h), 0U);
  EXPECT_THAT(explanation(1), HasSubstr("3 which submit2 last reported"));
  connect(2, {{"db", 1}});
  EXPECT_EQ(matches_within(1s), 2U);
}

TEST_F(NegotiatorTest, AfterARestartOnlyJobsUnderLimitsWaitForThePoolToReport) {
  setup.members = {{{}, {"submit2"}, Roles::submit}};
  start();
  add_machine("ash", large);
  connect(1);
  want(1, 1, licensed);
  want(1, 2, {"bo"});
  EXPECT_EQ(matches_within(5s), 10U);
  EXPECT_THAT(explanation(1), HasSubstr("waits to hear what submit2 holds"));
  connect(2, {{"db", 2}});
  EXPECT_EQ(matches_within(1s), 1U);
}

TEST_F(NegotiatorTest, AMemberThatNeverComesBackIsNotAwaitedForEver) {
  setup.members = {{{}, {"elm"}, Roles::execute}};
  start();
  add_machine("ash", large);
  connect(1);
  want(1, 1, licensed);
  EXPECT_EQ(matches_within(29s), 0U);
  EXPECT_EQ(matches_within(2s), 3U);
}

TEST_F(NegotiatorTest, RecordsAreBoundedListedInPagesAndKeptForHeavyUsers) {
  const std::size_t most = accounting::UsageBook::most_entries;
  setup.usage.push_back({.name = "heavy", .real_priority = 50, .as_of = probe.now.wall});
  for (std::size_t index = 0; index < most + 20; ++index)
    setup.usage.push_back({.name = "g" + std::to_string(index) + ".eve", .last_used = probe.now.wall});
  start();
  probe.deliver(*negotiator, EditUsage{"bo", 2});
  EXPECT_FALSE(probe.try_take<Done>());
  EXPECT_EQ(probe.take<Commit>().changes.size(), 23U);
  probe.deliver(*negotiator, Committed{});
  probe.take<Done>();

  std::set<std::string> names;
  for (std::optional<std::string> from = ""; from;) {
    probe.deliver(*negotiator, QueryUsage{*from});
    const auto page = probe.take<UsagePage>();
    EXPECT_LT(page.submitters.size(), most);
    for (const SubmitterUsage& usage : page.submitters) EXPECT_TRUE(names.insert(usage.name).second);
    from = page.next;
  }
  EXPECT_EQ(names.size(), most);
  EXPECT_TRUE(names.contains("heavy") && names.contains("bo"));
}

}  // namespace
}  // namespace kettle::testing
