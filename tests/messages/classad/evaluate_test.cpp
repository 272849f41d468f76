#include "messages/classad/evaluate.hpp"

#include <fstream>
#include <set>
#include <sstream>
#include <thread>

#include "messages/classad/functions/function.hpp"
#include "messages/classad/limits.hpp"
#include "messages/classad/references.hpp"
#include "tests/messages/classad/helpers.hpp"

namespace kettle::classad {
namespace {

using testing::HasSubstr;
using Answers = std::initializer_list<std::pair<std::string_view, std::string_view>>;

Trace trace_of(std::string_view text, const Ad& my = {}) {
  Trace trace;
  evaluate(parsed(text), my, {.trace = &trace});
  return trace;
}

/// `A0` is `first`, and each later one is `pattern` with the one before in place of every `@`.
Ad doubling(std::string_view first, std::string_view pattern, int count) {
  std::string text = "A0 = " + std::string(first);
  for (int number = 1; number <= count; ++number) {
    text += "\nA" + std::to_string(number) + " = ";
    for (const char letter : pattern)
      text += letter == '@' ? "A" + std::to_string(number - 1) : std::string{letter};
  }
  return ad_from(text);
}

void expect_stopped(std::string_view text, const Ad& my) {
  // An `error` that the expression merely produced would give true.
  EXPECT_EQ(answer("isError(" + std::string(text) + ")", my), "error") << text;
  EXPECT_LT(trace_of(text, my).steps, 10 * limits::steps) << text;
}

TEST(Evaluate, EachSideOfAMatchSeesTheOtherAsItsTarget) {
  const Ad job = ad_from("Name = \"job\"\nNeed = 2\nLeast = 8\nWant = Cap >= Least");
  const Ad slot = ad_from(
      "Name = \"slot\"\nCpus = 4\nSpare = Cpus - TARGET.Need\nWho = Name\n"
      "Gpus = {G0, G1}\nG0 = [Cap = 7]\nG1 = [Cap = 9]");
  for (const auto& [text, expected] : Answers{
           {"Name", "\"job\""},
           {"TARGET.Name", "\"slot\""},
           {"Cpus", "4"},
           {"MY.Cpus", "undefined"},
           {"TARGET.Need", "undefined"},
           {"Spare", "2"},
           {"Who", "\"slot\""},
           {"TARGET[\"cpus\"]", "4"},
           {"[a = TARGET.Cpus + Need].a", "6"},
           {"TARGET.Gpus[1].Cap", "9"},
           {"countMatches(MY.Want, TARGET.Gpus)", "1"},
           {"eval(\"TARGET.Spare\")", "2"},
           {"unparse(TARGET.Spare)", "\"Cpus - TARGET.Need\""},
       }) {
    EXPECT_EQ(answer(text, job, {.target = &slot}), expected) << text;
  }
  EXPECT_TRUE(evaluate("Cpus"_attr, job, {.target = &slot}).is_undefined());
}

TEST(Evaluate, TheClockComesFromTheEnvironment) {
  for (const auto* text :
       {"time()", "CurrentTime", "MY.CurrentTime", "int(absTime())", "int(currentTime())"}) {
    EXPECT_EQ(answer(text, {}, {.now = 1234}), "1234") << text;
  }
  EXPECT_EQ(answer("CurrentTime", ad_from("CurrentTime = 5"), {.now = 1234}), "5");
}

TEST(Evaluate, OnlyReadingTheClockOrChanceIsVolatile) {
  for (const auto* text :
       {"time()", "CurrentTime", "random()", "formatTime()", "dayTime()", "eval(\"time()\")"}) {
    EXPECT_TRUE(trace_of(text).volatile_result) << text;
  }
  for (const auto* text : {"false && time() > 0", "formatTime(0)", "absTime(0)"}) {
    EXPECT_FALSE(trace_of(text).volatile_result) << text;
  }
}

TEST(Evaluate, RandomNumbersFollowTheSeed) {
  std::set<std::string> seen;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    seen.insert(answer("random(3)", {}, {.seed = seed}));
    EXPECT_EQ(answer("random()", {}, {.seed = seed}), answer("random()", {}, {.seed = seed}));
    EXPECT_EQ(answer("random() != random() && random(0.5) < 0.5", {}, {.seed = seed}), "true");
  }
  EXPECT_THAT(seen, testing::ElementsAre("0", "1", "2"));
}

TEST(Evaluate, AResultOutlivesItsAd) {
  const Value whole = evaluate(parsed("MY"), ad_from("A = \"text\""));
  const Value made = evaluate(parsed("eval(\"{[a = split(B)]}\")[0].a"), ad_from("B = \"x y\""));
  EXPECT_EQ(to_text(whole), "[ A = \"text\" ]");
  EXPECT_EQ(to_text(made), "{ \"x\",\"y\" }");
}

TEST(Evaluate, ManyThreadsMayShareAnAd) {
  const Ad ad = ad_from("S = \"a,b\"\nR = regexp(\"^a\", S) ? strcat(split(S)[1], [n = S].n) : 0");
  std::atomic<int> right = 0;
  std::array<std::jthread, 4> threads;
  for (auto& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 500; ++round) right += string_of("R"_attr, Ad(ad)) == "ba,b" ? 1 : 0;
    });
  }
  threads = {};
  EXPECT_EQ(right, 2'000);
}

TEST(Evaluate, HTCondorsAccidentsAreNotCopied) {
  for (const auto& [text, expected] : Answers{
           {"pow(-3, 3)", "-27"},
           {"pow(3, 39)", "4052555153018976267"},
           {"int(1e30)", "9223372036854775807"},
           {"quantize(-5, 4)", "-4"},
           {"stringListAvg(\"1,2\")", "1.5"},
           {"stringListMax(\"-1,-2\")", "-1"},
           {"regexp(\"A\", \"a\", \"I\")", "true"},
           {"relTime(3) == relTime(3)", "true"},
           {"relTime(strcat(\"1d\", \" 2h\"))", "relTime(\"1+02:00:00\")"},
           {"int(absTime(strcat(\"1970-01-02\", \"Z\")))", "86400"},
           {"relTime(3) / 0", "error"},
           {"random(0)", "error"},
           {"userHome(\"root\")", "undefined"},
           {"userHome(\"root\", \"/fallback\")", "\"/fallback\""},
       }) {
    EXPECT_EQ(answer(text), expected) << text;
  }
}

TEST(Evaluate, EveryFunctionIsInTheManual) {
  std::ostringstream manual;
  manual << std::ifstream(KETTLE_SOURCE_DIR "/docs/expressions.md").rdbuf();
  for (const Function& function : all_functions()) {
    EXPECT_NE(manual.str().find("`" + std::string(function.name)), std::string::npos) << function.name;
  }
}

TEST(Limits, LongFlatChainsWork) {
  const Ad ad = ad_from("Machine = \"last\"");
  const std::string hosts = repeated("Machine == \"other\" || ", 20'000) + "Machine == \"last\"";
  EXPECT_EQ(answer(hosts, ad), "true");
  EXPECT_EQ(to_text(parsed(hosts)), hosts);
  EXPECT_EQ(parsed(hosts), parsed(hosts));
  EXPECT_EQ(references(parsed(hosts), ad).own.size(), 1U);
  EXPECT_EQ(answer("0" + repeated(" + 2 - 1", 50'000)), "50000");
  EXPECT_EQ(answer(repeated("Gone ?: ", 50'000) + "7"), "7");
}

TEST(Limits, NestingIsTakenUpToTheLimitAndRefusedPastIt) {
  for (const auto& [open, close] : Answers{{"(", ")"},
                                           {"{", "}"},
                                           {"[a=", "]"},
                                           {"!", ""},
                                           {"debug(", ")"},
                                           {"a[", "]"},
                                           {"", ".a"},
                                           {"a?1:", ""},
                                           {"a?", ":1"},
                                           {"", "[0]"}}) {
    const std::string deepest = repeated(open, limits::nesting) + "a" + repeated(close, limits::nesting);
    const Expr expr = parsed(deepest);
    EXPECT_EQ(parsed(to_text(expr)), expr) << open << close;
    EXPECT_FALSE(evaluate(expr, Ad()).is_error()) << open << close;
    for (const std::size_t more : {1, 100'000}) {
      EXPECT_THAT(complaint(parse(repeated(open, more) + deepest + repeated(close, more))),
                  HasSubstr("more than 500 deep"));
    }
  }
  EXPECT_THAT(complaint(parse(repeated("a||a&&a|a^a&a==a<a<<a+a*a?:-(", 10'000))),
              HasSubstr("more than 500 deep"));
}

TEST(Limits, HugeExpressionsAreRefused) {
  EXPECT_THAT(complaint(parse("1" + repeated("+1", limits::terms))), HasSubstr("more than 250000 terms"));
  EXPECT_THAT(complaint(parse(std::string(limits::text_bytes + 1, ' '))), HasSubstr("longer than 8 MiB"));
}

TEST(Limits, CircularDefinitionsStop) {
  const Ad ad =
      ad_from("Me = Me\nText = \"eval(Text)\"\nRing = {Ring}\nEach = evalInEachContext(Each, {[]})");
  for (const auto* text : {"Me", "eval(Text)", "Ring.a", "Each"}) expect_stopped(text, ad);
  EXPECT_EQ(answer("A900", doubling("0", "@ + 1", 900)), "900");
}

TEST(Limits, ExponentialGrowthStops) {
  expect_stopped("A60", doubling("1", "@ + @", 60));
  expect_stopped("A60", doubling("\"ab\"", "strcat(@, @)", 60));
  expect_stopped("A60", doubling("\"aa\"", "replaceAll(\"a+\", @, \"\\0\\0\\0\")", 60));
  expect_stopped("A60", doubling("\"a\\\\b\"", "string(split(@))", 60));
  expect_stopped("A60.a", doubling("[a = 1]", "{@, @}", 60));
}

TEST(Limits, AListCannotGrowPastWhatCanBePrinted) {
  Ad ad = ad_from("Big = {" + repeated("1,", 10'000) + "1}\nMany = {" + repeated("[],", 1'000) + "[]}");
  EXPECT_EQ(answer("evalInEachContext((Big), Many)", ad), "error");
}

TEST(Limits, CostlyRegularExpressionsStop) {
  Ad ad;
  ad.set("Short"_attr, std::string(60, 'a') + "!b");
  ad.set("Long"_attr, repeated(std::string(50'000, 'a') + "!", 8) + "b");
  expect_stopped(R"(regexp("^(a|aa)+$", Short))", ad);
  expect_stopped(R"(regexp("a*+b\d", Long))", ad);
  expect_stopped(R"(regexp("a{60000}", Long))", ad);
  expect_stopped(R"(regexp("(a+)\1\d", Long))", ad);
  EXPECT_EQ(answer(R"(regexp("!b$", Long))", ad), "true");
}

TEST(Limits, StepsGrowWithTheWork) {
  const auto steps = [](std::string_view text, std::size_t size) {
    return trace_of(text,
                    ad_from("S = \"" + repeated("ab,", size) + "\"\nL = {" + repeated("1,", size) + "1}"))
        .steps;
  };
  for (const auto* text :
       {"S == S", "toUpper(S)", "split(S)", "stringListMember(\"x\", S)", "regexp(\"b,x|z\", S)", "sum(L)",
        "member(2, L)", "string(L)", "join(L)", "strcmp(S, S)", "int(S)"}) {
    EXPECT_GT(steps(text, 10'000), steps(text, 10) + 3'000) << text;
  }
}

}  // namespace
}  // namespace kettle::classad
