#include "actors/scheduler/charging.hpp"

#include <gmock/gmock.h>

#include "messages/classad/long_form.hpp"

namespace kettle::scheduling {
namespace {

using ::testing::HasSubstr;

const Account ada{"ada.l", 1000};
const Account keeper_of_the_node{"kettle", 900};

/// The submitter's name, or the refusal.
std::string charged(const Charging& charging, const std::string& lines, const Account& owner = ada) {
  const auto claimant =
      charging.claimant_of(classad::parse_long_form("ProcId = 0\n" + lines).value().at(0), owner);
  return claimant ? claimant->submitter() : claimant.error().message;
}

TEST(Charging, WithNoGroupsAnyGroupIsAcceptedButNoOtherUser) {
  const Charging charging(keeper_of_the_node.uid);
  EXPECT_EQ(charged(charging, ""), "ada.l");
  EXPECT_EQ(charged(charging, "AcctGroup = \"Physics\"\nAccountingGroup = \"Physics.ada.l\""),
            "physics.ada.l");
  EXPECT_EQ(charged(charging, "AccountingGroup = \"cms.top.ada.l\""), "cms.top.ada.l");
  EXPECT_EQ(charged(charging, "AccountingGroup = \"cms.bo\""), "cms.bo.ada.l");
  EXPECT_EQ(charged(charging, "AcctGroup = \"nice-user\""), "nice-user.ada.l");
  EXPECT_THAT(charged(charging, "AcctGroupUser = \"bo\""), HasSubstr("cannot charge jobs to `bo`"));
  EXPECT_THAT(charged(charging, "AcctGroup = \"a b\""), HasSubstr("is not a name"));
  EXPECT_EQ(charged(charging, "AcctGroupUser = \"bo\"\nAccountingGroup = \"bo\"", keeper_of_the_node), "bo");
  EXPECT_EQ(charged(charging, "AccountingGroup = \"cms.bo\"", keeper_of_the_node), "cms.bo");
}

TEST(Charging, AConfiguredGroupMustListTheUser) {
  Charging charging(keeper_of_the_node.uid);
  charging.set_groups({{"physics", {"bo"}, "pool.toml:4"}, {"maths", {"ada.l"}}, {"guests", {"*"}}});
  EXPECT_EQ(charged(charging, ""), "ada.l");
  EXPECT_EQ(charged(charging, "AcctGroup = \"MATHS\""), "maths.ada.l");
  EXPECT_EQ(charged(charging, "AcctGroup = \"guests\""), "guests.ada.l");
  EXPECT_THAT(charged(charging, "AcctGroup = \"physics\""),
              HasSubstr("does not list ada.l among its users (pool.toml:4"));
  EXPECT_THAT(charged(charging, "AcctGroup = \"maths\"\nAccountingGroup = \"physics.ada.l\""),
              HasSubstr("does not list"));
  EXPECT_THAT(charged(charging, "AcctGroup = \"physic\""), HasSubstr("Did you mean `physics`?"));
  EXPECT_EQ(charged(charging, "AcctGroup = \"physics\"\nAcctGroupUser = \"cy\"", keeper_of_the_node),
            "physics.cy");
}

TEST(Charging, ConcurrencyLimitsAreAddedUpAndMustBePositive) {
  const auto limits = [](const std::string& value) {
    return limits_of(classad::parse_long_form("ConcurrencyLimits = " + value).value().at(0));
  };
  EXPECT_EQ(limits("\"DB, db:2 sw.matlab:0.5\"").value(), (LimitAmounts{{"db", 3}, {"sw.matlab", 0.5}}));
  for (const char* bad :
       {"\"db:-1\"", "\"db:0\"", "\"db:\"", "\"db:nan\"", "\"db:2x\"", "\":2\"", "TARGET.Site"}) {
    EXPECT_FALSE(limits(bad)) << bad;
  }
}

}  // namespace
}  // namespace kettle::scheduling
