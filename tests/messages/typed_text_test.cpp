#include "messages/typed_text.hpp"

#include <gtest/gtest.h>

namespace kettle {
namespace {

TEST(TypedText, TheFirstLookalikeIsTheOneNamed) {
  const std::string_view text = "caf\u00e9 \u2013x \u201cy";
  EXPECT_EQ(lookalike_at(text), nullptr);
  ASSERT_NE(lookalike_in(text), nullptr);
  EXPECT_EQ(lookalike_in(text)->complaint(), "unexpected en dash (U+2013); type a plain -");
  EXPECT_EQ(lookalike_in("caf\u00e9"), nullptr);
}

TEST(TypedText, AWholeNumberHasOneSignAtMostAndNothingElse) {
  EXPECT_EQ(whole_number("+12"), 12);
  EXPECT_EQ(whole_number("-12"), -12);
  for (const std::string_view text : {"", "+", "+-1", "++1", " 1", "1 ", "1.0", "9223372036854775808"}) {
    EXPECT_EQ(whole_number(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace kettle
