#include "config/invitation.hpp"

#include <gmock/gmock.h>

namespace kettle {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

const InvitationLine invitation{{"::1", 9620}, {std::string(64, 'f')}, std::string(32, '5')};

TEST(Invitation, IsReadAsAnEditorOrAMailerLeavesIt) {
  const std::string line = to_string(invitation);
  for (const std::string& text : {line, line + "\r\n", "\xEF\xBB\xBF" + line, "\n  " + line + " \n\n"}) {
    EXPECT_EQ(parse_invitation(text).value(), invitation);
  }
}

TEST(Invitation, ADamagedOneIsRefusedWithoutShowingItsSecret) {
  const std::string line = to_string(invitation);
  for (const std::string& text :
       {line.substr(0, line.size() - 1), line.substr(1), line + "/more", std::string()}) {
    EXPECT_THAT(parse_invitation(text).error().message,
                AllOf(HasSubstr("kettle invite"), Not(HasSubstr("5555"))));
  }
}

}  // namespace
}  // namespace kettle
