#include "messages/classad/ad.hpp"

#include <set>
#include <thread>

#include "messages/classad/limits.hpp"
#include "messages/classad/references.hpp"
#include "tests/messages/classad/helpers.hpp"

namespace kettle::classad {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Name numbered(std::string_view stem, std::size_t number) {
  return Name(std::string(stem) + std::to_string(number));
}

std::string listed(std::vector<Name> names) {
  std::ranges::sort(names, alphabetically_before);
  std::string text;
  for (const Name name : names) text.append(text.empty() ? "" : " ").append(name.text());
  return text;
}

TEST(Name, IgnoresCaseAndKeepsItsSpelling) {
  EXPECT_EQ(Name("requestCPUs"), "RequestCpus"_attr);
  EXPECT_EQ(Name("requestCPUs").text(), "requestCPUs");
  EXPECT_NE(Name("RequestCpu"), "RequestCpus"_attr);
  EXPECT_EQ(Name::find("REQUESTcpus"), "RequestCpus"_attr);
  EXPECT_EQ(Name::find("NobodyHasUsedThis"), std::nullopt);
}

TEST(Name, ThatIsTooLongIsRefused) {
  EXPECT_TRUE(Name::from_input(std::string(limits::name_bytes, 'n')));
  EXPECT_THAT(complaint(Name::from_input(std::string(limits::name_bytes + 1, 'n'))),
              HasSubstr("longer than 255"));
}

TEST(Name, GetsOneIdWhenThreadsInternItTogether) {
  std::array<std::vector<std::uint32_t>, 4> ids;
  std::vector<std::jthread> threads;
  threads.reserve(ids.size());
  for (auto& own : ids) {
    threads.emplace_back([&own] {
      for (std::size_t number = 0; number < 5'000; ++number) own.push_back(numbered("Raced", number).id());
    });
  }
  threads.clear();
  EXPECT_THAT(ids, testing::Each(ids[0]));
  EXPECT_EQ(std::set(ids[0].begin(), ids[0].end()).size(), 5'000U);
}

[[noreturn]] void fill_the_table_and_exit() {
  const Name known("KnownBefore");
  std::size_t taken = 0;
  while (Name::from_input("invented" + std::to_string(taken))) ++taken;
  bool sound = taken > limits::names / 2 && taken < limits::names;
  sound =
      sound && complaint(parse_long_form("NeverSeen = 1")).find("limit of 250000 names") != std::string::npos;
  sound = sound && answer("NeverSeen ?: [NeverNested = 1].NeverNested") == "1";
  sound = sound && Name::from_input("KNOWNbefore") == known && Name("Composed").text() == "Composed";
  while (numbered("composed", taken).text() != "_TooManyNames") ++taken;
  sound = sound && "FirstUsedAfterwards"_attr.text() == "FirstUsedAfterwards";
  std::_Exit(sound ? 0 : 1);
}

TEST(NameDeathTest, AFullTableRefusesOnlyNewNamesFromOutside) {
  EXPECT_EXIT(fill_the_table_and_exit(), testing::ExitedWithCode(0), "");
}

[[noreturn]] void invent_names_in_expressions_and_exit() {
  const Expr defining = parsed(R"(eval(strcat("[evaluated", N, " = 1]")))");
  const auto evaluates = [&](std::size_t number) {
    return !evaluate(defining, ad_from("N = " + std::to_string(number))).is_error();
  };
  const auto nests = [](std::size_t number) {
    return parse("[nested" + std::to_string(number) + " = 1]").has_value();
  };
  const auto is_listed = [](std::size_t number) {
    return !references(parsed("listed" + std::to_string(number)), {}).any;
  };
  const auto fills_own_room = [](const auto& fits) {
    std::size_t taken = 0;
    while (fits(taken)) ++taken;
    return taken > limits::names_in_room / 2 && taken <= limits::names_in_room;
  };
  const bool sound = fills_own_room(evaluates) && fills_own_room(nests) && fills_own_room(is_listed);
  std::size_t taken = 0;
  while (Name::from_input("invented" + std::to_string(taken))) ++taken;
  std::_Exit(sound && taken > limits::names - limits::names_in_room ? 0 : 1);
}

TEST(NameDeathTest, NamesInsideExpressionsLeaveTheRoomForAttributesAlone) {
  EXPECT_EXIT(invent_names_in_expressions_and_exit(), testing::ExitedWithCode(0), "");
}

TEST(Reference, AddsNoNameAndKeepsItsSpelling) {
  for (const std::string text : {"UnSeen", "My.UnSeen", "tarGET.UnSeen", "[  ].UnSeen", ".UnSeen",
                                 "'Un Seen'", "eval(\"UnSeen\")", "eval(strcat(\"Un\",\"Seen\"))"}) {
    const Ad ad = ad_from("A = " + text);
    EXPECT_EQ(to_long_form(ad), "A = " + text + "\n");
    EXPECT_TRUE(evaluate("A"_attr, ad).is_undefined()) << text;
    EXPECT_EQ(project(ad, std::array{"A"_attr}), ad);
    EXPECT_THAT(references(parsed(text), {}, UnknownNames::left_out).target, testing::IsEmpty()) << text;
  }
  EXPECT_EQ(answer("unresolved(A)", ad_from("A = UnSeen.Deeper")), "\"UnSeen.Deeper\"");
  EXPECT_EQ(Name::find("UnSeen"), std::nullopt);
  EXPECT_EQ(Name::find("Un Seen"), std::nullopt);
  EXPECT_THAT(complaint(parse(std::string(limits::name_bytes + 1, 'n'))), HasSubstr("longer than 255"));
}

TEST(Reference, FindsANameThatIsDefinedAfterItWasParsed) {
  const Expr early = parsed("TARGET.DefinedLater + definedLATER");
  const Ad job = ad_from("A = MY.DefinedLater");
  EXPECT_TRUE(evaluate(early, {}).is_undefined());
  EXPECT_NE(early, parsed("TARGET.DefinedLater + NotDefinedLater"));
  EXPECT_NE(early, parsed("MY.DefinedLater + definedLATER"));

  Ad slot = ad_from("DefinedLater = 2");
  EXPECT_EQ(evaluate(early, {}, {.target = &slot}), Value(4));
  EXPECT_EQ(early, parsed("TARGET.DefinedLater + DefinedLater"));
  slot.update(job);
  EXPECT_EQ(project(slot, std::array{"A"_attr}), slot);
  EXPECT_EQ(answer("eval(\"[MadeMeanwhile = 3]\").MadeMeanwhile"), "3");
}

TEST(References, ListANameThatNoAdHasYet) {
  const References found = references(parsed("TARGET.OnlyElsewhere && MY.NotHereYet"), {});
  EXPECT_EQ(listed(found.target), "OnlyElsewhere");
  EXPECT_EQ(listed(found.own), "NotHereYet");
  EXPECT_FALSE(found.any);
}

TEST(Value, ConvertsOnlyBetweenBooleansAndNumbers) {
  EXPECT_EQ(Value(2.9).as_integer(), 2);
  EXPECT_EQ(Value(1e300).as_integer(), std::numeric_limits<std::int64_t>::max());
  EXPECT_EQ(Value(true).as_real(), 1.0);
  EXPECT_TRUE(Value(0.5).is_true());
  EXPECT_FALSE(Value("true").is_true());
  EXPECT_EQ(Value("1").as_integer(), std::nullopt);
  EXPECT_EQ(Value(1).as_string(), std::nullopt);
}

TEST(Value, HoldsListsAdsAndTimes) {
  EXPECT_EQ(to_text(Value::list({Expr(1), parsed("a + 1")})), "{ 1,a + 1 }");
  EXPECT_EQ(*Value::ad(ad_from("a = 1")).as_ad(), ad_from("a = 1"));
  EXPECT_EQ(Value::abstime({60, 3600}).as_abstime(), (AbsoluteTime{60, 3600}));
  EXPECT_EQ(Value::reltime(1.5).as_reltime(), 1.5);
}

TEST(Expr, IsALiteralOnlyIfItReadsNothing) {
  EXPECT_NE(parsed("-3").literal(), nullptr);
  EXPECT_NE(parsed("{1, [a = \"x\"]}").literal(), nullptr);
  EXPECT_EQ(parsed("{1, [a = b]}").literal(), nullptr);
  EXPECT_EQ(parsed("time()").literal(), nullptr);
}

TEST(Expr, SplitsIntoClausesThroughParentheses) {
  EXPECT_THAT(clauses(parsed("((a) && (b || c && d)) && e > 1")),
              ElementsAre(parsed("a"), parsed("b || c && d"), parsed("e > 1")));
}

TEST(Ad, LooksInItsParentsForWhatItLacks) {
  Ad child(std::make_shared<Ad>(ad_from("A = 1\nB = A + 1")));
  child.set("a"_attr, 10);
  EXPECT_EQ(integer_of("B"_attr, child), 11);
  EXPECT_EQ(child, ad_from("B = A + 1\nA = 10"));
  EXPECT_EQ(child.own().size(), 1U);
  child.erase("A"_attr);
  EXPECT_EQ(integer_of("B"_attr, child), 2);
}

TEST(Ad, FindsEveryAttributeAsItGrowsAndShrinks) {
  constexpr std::size_t count = 70;
  Ad ad;
  const auto expect_exactly = [&](std::size_t first, std::size_t end) {
    for (std::size_t number = 0; number < count; ++number) {
      EXPECT_EQ(evaluate(numbered("N", number), ad),
                number >= first && number < end ? Value(number) : Value());
    }
  };
  for (std::size_t number = 0; number < count; ++number) {
    ad.set(numbered("N", number), number);
    expect_exactly(0, number + 1);
  }
  for (std::size_t number = 0; number < count; ++number) {
    ad.erase(numbered("n", number));
    expect_exactly(number + 1, count);
  }
}

TEST(Ad, TakesUpdatesFromAnotherAndItsParents) {
  Ad changes(std::make_shared<Ad>(ad_from("A = 2\nB = 2")));
  changes.set("B"_attr, 3);
  Ad ad = ad_from("A = 1\nC = 1");
  ad.update(changes);
  EXPECT_EQ(to_long_form(ad), "A = 2\nB = 3\nC = 1\n");
}

TEST(References, AreSortedIntoSidesAndFollowed) {
  const Ad job = ad_from("Need = Base * 2\nBase = Need + MY.Gone\nList = {InList}");
  struct Case {
    std::string_view expr, own, target;
    bool any;
  };
  for (const Case& one : std::initializer_list<Case>{
           {"TARGET.Memory > Need", "Base Gone Need", "Memory", false},
           {"Arch", "Arch", "Arch", false},
           {"size(List)", "InList List", "InList", false},
           {"eval(\"TARGET.Disk\")", "", "Disk", false},
           {"eval(strcat(\"a\", MY.N))", "N", "", true},
           {"TARGET[\"Memory\"]", "TARGET", "TARGET", true},
           {"self.X + .Y", "X Y", "", false},
           {"TARGET.Gpu.Cores", "Cores", "Cores Gpu", false},
           {"countMatches(MY.List, TARGET.Gpus)", "InList List", "Gpus InList List", false},
       }) {
    const References found = references(parsed(one.expr), job);
    EXPECT_EQ(listed(found.own), one.own) << one.expr;
    EXPECT_EQ(listed(found.target), one.target) << one.expr;
    EXPECT_EQ(found.any, one.any) << one.expr;
  }
}

TEST(References, FollowAChainOfAnyLength) {
  Ad ad;
  for (std::size_t number = 0; number < 30'000; ++number) {
    ad.set(numbered("link", number), parsed("MY.link" + std::to_string(number + 1)));
  }
  EXPECT_EQ(references(parsed("link0"), ad).own.size(), 30'001U);
}

TEST(Project, KeepsWhatTheAttributesCouldRead) {
  const Ad ad(std::make_shared<Ad>(ad_from("A = B\nB = 1\nC = 2\nAny = eval(C)")));
  const auto only = [&](std::initializer_list<Name> names) { return project(ad, names); };
  EXPECT_EQ(to_long_form(only({"c"_attr, "Missing"_attr})), "C = 2\n");
  EXPECT_EQ(to_long_form(only({"a"_attr})), "A = B\nB = 1\n");
  EXPECT_EQ(only({"Any"_attr}), ad);
  EXPECT_EQ(only({"Any"_attr}).parent(), nullptr);
}

}  // namespace
}  // namespace kettle::classad
