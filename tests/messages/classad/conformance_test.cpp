// Runs the cases recorded from HTCondor against the library, judging them as check-language does.

#include <cmath>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "messages/classad/new_form.hpp"
#include "messages/text.hpp"
#include "tests/messages/classad/helpers.hpp"

namespace kettle::classad {
namespace {

using nlohmann::json;
using Type = Value::Type;

std::string normalised(std::string_view text) {
  std::string plain = to_lower(text);
  std::erase_if(plain, [](char letter) { return letter == ' ' || letter == '(' || letter == ')'; });
  return plain;
}

bool same(const json& expected, const Expr& expr) {
  if (expected.is_object()) {
    const std::string shown = expr.literal() == nullptr ? to_text(expr) : to_text(*expr.literal());
    return normalised(expected["expr"].get<std::string>()) == normalised(shown);
  }
  const Value value = evaluate(expr, Ad());
  if (expected.is_array()) return value.as_list() && std::ranges::equal(expected, *value.as_list(), same);
  if (expr.literal() == nullptr) return false;
  if (expected.is_number_float()) {
    const auto real = expected.get<double>();
    return value.type() == Type::real &&
           std::abs(value.as_real().value_or(0) - real) <= std::abs(real) * 1e-12;
  }
  if (expected.is_number()) return value == Value(expected.get<std::int64_t>());
  if (expected.is_boolean()) return value == Value(expected.get<bool>());
  if (expected.is_string()) return value == Value(expected.get<std::string>());
  return value.is_undefined();
}

Ad ad_of_case(const json& one) {
  const std::string text = one.value("ad", "");
  return text.starts_with('[') ? parse_new_form(text).value().at(0)
                               : ad_from("MyType = \"Machine\"\n" + text);
}

void check(const json& one) {
  static const std::map<std::string, Type> types{{"undefined", Type::undefined}, {"error", Type::error},
                                                 {"boolean", Type::boolean},     {"integer", Type::integer},
                                                 {"real", Type::real},           {"string", Type::string},
                                                 {"list", Type::list},           {"classad", Type::ad},
                                                 {"abstime", Type::abstime},     {"reltime", Type::reltime}};
  const Result<Expr> expr = parse(one["expr"].get<std::string>());
  ASSERT_EQ(expr.has_value(), one["type"] != "parse-error") << complaint(expr);
  if (!expr) return;
  const Value value = evaluate(*expr, ad_of_case(one), {.now = 1'700'000'000});
  ASSERT_EQ(value.type(), types.at(one["type"].get<std::string>())) << value;
  EXPECT_TRUE(value.is_error() || same(one["value"], Expr(value))) << value;
}

TEST(Conformance, EveryRecordedExpressionGivesWhatHTCondorGave) {
  setenv("TZ", "UTC", 1);
  tzset();
  std::ifstream cases(KETTLE_SOURCE_DIR "/tests/conformance/classad.jsonl");
  std::size_t count = 0;
  for (std::string line; std::getline(cases, line); ++count) {
    SCOPED_TRACE(line);
    check(json::parse(line));
  }
  EXPECT_GT(count, 900U);
}

}  // namespace
}  // namespace kettle::classad
