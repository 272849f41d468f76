// Parsing, printing, and the forms in which ads are written.

#include <msgpack.hpp>

#include "messages/classad/json.hpp"
#include "messages/classad/limits.hpp"
#include "messages/classad/new_form.hpp"
#include "messages/classad/packing.hpp"
#include "tests/messages/classad/helpers.hpp"

namespace kettle::classad {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Pairs = std::initializer_list<std::pair<std::string_view, std::string_view>>;

Result<Ad> unpacked(std::string_view bytes) {
  return unpack(msgpack::unpack(bytes.data(), bytes.size()).get());
}

TEST(Parse, AnErrorGivesTheColumnAndTheCause) {
  for (const auto& [text, message] : Pairs{
           {"", "column 1: expected a value, but the text ends"},
           {"(1 + 2", "column 7: expected ')', but the text ends"},
           {"a = 1", "column 3: expected an operator or the end, but found '='; use == to compare"},
           {"a and b", "column 3: expected an operator or the end, but found 'and'; use &&"},
           {"Memory > 4G", "column 11: a letter follows a number; numbers are decimal and take no unit"},
           {"x == \u201cLINUX\u201d", "column 6: unexpected smart quote (U+201C); type a plain \""},
           {"x == \"LINUX\u201d",
            "column 6: this quote is never closed; a smart quote (U+201D) does not close it"},
           {"\"\u00e9\"\u00a0== x", "column 4: unexpected no-break space (U+00A0); type an ordinary space"},
           {"1 +\n \x1b", "line 2, column 2: unexpected character '\\x1b'"},
           {"9223372036854775808", "column 1: this integer does not fit in 64 bits"},
       }) {
    EXPECT_EQ(complaint(parse(text)), message);
  }
}

TEST(Print, SpacesAnExpressionAsHTCondorDoes) {
  for (const auto& [text, printed] : Pairs{
           {"(A+1)*2?:-3 is !B?my.a:TARGET.b[\"x\"] isnt F(1, 2)",
            "(A + 1) * 2 ?: -3 =?=  !B ? my.a : TARGET.b[\"x\"] =!= F(1,2)"},
           {"{1.5,2e0,1e20,{},[zz=1;b=2;A=3]}", "{ 1.5,2.0,1E+20,{  },[ A = 3; b = 2; zz = 1 ] }"},
           {R"("C:\dir\")", R"("C:\dir\")"},
           {"'two words'.'true'", "'two words'.'true'"},
       }) {
    EXPECT_EQ(to_text(parsed(text)), printed);
  }
  EXPECT_EQ(to_text(parsed("\"\u00e9\\\t\" =?= 1.5"), Syntax::new_style),
            R"("\303\251\\\t" is 1.500000000000000E+00)");
}

TEST(Print, AValueIsForShowAndAnExpressionIsExact) {
  EXPECT_EQ(to_text(Value(0.1 + 0.2)), "0.3");
  EXPECT_EQ(to_text(Expr(0.1 + 0.2)), "0.30000000000000004");
  EXPECT_EQ(to_text(Value("a\n\"")), "\"a\n\\\"\"");
  EXPECT_EQ(to_text(Expr("a\n")), R"(eval("\"a\n\""))");
  EXPECT_EQ(to_plain_text(Value("a\"")), "a\"");
  EXPECT_EQ(to_plain_text(Value(46.0)), "46.0");
}

TEST(LongForm, NoNameOrValueCanForgeALine) {
  Ad ad;
  ad.set(Name("x = 1\nOwner"), "\"\nOwner = \"root\"\r\n\n\x1b[2J");
  const std::string text = to_long_form(ad);
  EXPECT_EQ(text.find_first_of("\n\r\x1b"), text.size() - 1);
  EXPECT_THAT(parse_long_form(text).value(), ElementsAre(ad));
}

TEST(LongForm, IsReadAsPeopleSaveIt) {
  const auto ads =
      parse_long_form("\xef\xbb\xbf\r\n# note\r\nA=1\r\n\tB = \"dir\\\" \r\n \r\n\r\nA = 2\n*** end\nA = 3");
  EXPECT_THAT(ads.value(), ElementsAre(ad_from("A = 1\nB = \"dir\\\""), ad_from("A = 2"), ad_from("A = 3")));
  EXPECT_THAT(parse_long_form("\n\n").value(), IsEmpty());
  EXPECT_EQ(complaint(parse_long_form("A = 1\n\nB 2")), "line 3, column 3: expected '=', but found '2'");
}

TEST(NewForm, IsReadOneAfterAnotherOrAsAList) {
  for (const auto* text : {"[a = 1]\n[a = \"\\t\";]", "{\n[a = 1],\n[a = \"\\t\"]\n}\n"}) {
    EXPECT_THAT(parse_new_form(text).value(), ElementsAre(ad_from("a = 1"), ad_from("a = \"\t\"")));
  }
  EXPECT_EQ(to_new_form(ad_from("bb = 1\nc = x\nA = 2")), "[ A = 2; bb = 1; c = x ]");
  EXPECT_EQ(complaint(parse_new_form("[a = 1,\nb = 2]")),
            "line 1, column 7: expected ';' or ']', but found ','");
}

TEST(Json, IsLaidOutAsHTCondorDoes) {
  EXPECT_EQ(to_json(ad_from("S = \"a/b\\c\t\u00e9\"\nL = {A, 2.0, {}, [b = undefined]}\nE = A =?= \"x\"")),
            R"json({
  "E": "\/Expr(A is \"x\")\/",
  "L": [
    "\/Expr(A)\/",
    2.0,
    [
    ],
    {
      "b": null
    }
  ],
  "S": "a/b\\c\té"
})json");
}

TEST(Json, IsReadAsAnArrayOrAsObjectsInARow) {
  for (const auto* text :
       {R"j([{"a": 1}, {"a": "/Expr(b)/"}])j", "\xef\xbb\xbf{\"a\": 1}\r\n{\"a\": \"\\/Expr(b)\\/\"}\r\n"}) {
    EXPECT_THAT(parse_json(text).value(), ElementsAre(ad_from("a = 1"), ad_from("a = b")));
  }
  EXPECT_THAT(parse_json(" \n").value(), IsEmpty());
}

TEST(Json, ThatIsWrongIsRefusedWithThePlace) {
  EXPECT_THAT(complaint(parse_json("{}\n{\"a\" 1}")), testing::StartsWith("line 2, column"));
  EXPECT_THAT(complaint(parse_json("{\u201ca\u201d: 1}")), HasSubstr("column 2: unexpected smart quote"));
  EXPECT_EQ(complaint(parse_json("[{}, 5]")), "ad 2: an ad must be a JSON object");
  EXPECT_THAT(complaint(parse_json(R"j({"a": ["/Expr(1 +)/"]})j")), HasSubstr("ad 1: attribute a: column 4"));
  EXPECT_THAT(complaint(parse_json("{\"a\":" + repeated("[", 50'000) + repeated("]", 50'000) + "}")),
              HasSubstr("more than 500 deep"));
}

TEST(Packing, UsesMsgpacksOwnTypesAndKeepsAWholeRealAReal) {
  Ad ad(std::make_shared<Ad>(ad_from("e = a")));
  ad.update(ad_from("a = 1\nb = 1.0\nc = \"x\"\nd = undefined"));
  std::string bytes;
  pack(ad, bytes);
  EXPECT_EQ(bytes, "\205\241a\001\241b\313\077\360\0\0\0\0\0\0\241c\241x\241d\300\241e\324\001a"sv);
  EXPECT_EQ(unpacked(bytes).value(), ad);
}

TEST(Packing, SendsConstantListsAndAdsAsArraysAndMaps) {
  const std::string deepest = repeated("{", 16) + repeated("}", 16);
  for (const auto& [text, packed] : std::initializer_list<std::pair<std::string, std::string>>{
           {"{}", "\220"},
           {"{1, [c = {true}; b = \"x\"]}", "\222\001\202\241b\241x\241c\221\303"},
           {"{error}", "\221\307\005\001error"},
           {"{b}", "\307\005\001{ b }"},
           {deepest, repeated("\221", 15) + "\220"},
           {"{" + deepest + "}", "\307\104\001" + repeated("{ ", 17) + repeated(" }", 17)},
       }) {
    const Ad ad = ad_from("a = " + text);
    std::string bytes;
    pack(ad, bytes);
    EXPECT_EQ(bytes, "\201\241a" + packed) << text;
    EXPECT_EQ(unpacked(bytes).value(), ad) << text;
  }
}

TEST(Packing, HoldsArraysAndMapsToTheLimitsOfAnExpression) {
  EXPECT_THAT(complaint(unpacked("\201\241a" + repeated("\221\201\241a", limits::nesting) + "\001")),
              HasSubstr("more than 500 deep"));
  EXPECT_THAT(complaint(unpacked(std::string("\201\241a\335\0\004\0\0"sv) + repeated("\001", 0x40000))),
              HasSubstr("more than 250000 terms"));
}

TEST(Packing, RefusesWhatIsNotAnAd) {
  for (const auto& [bytes, message] : Pairs{
           {"\220", "must be a map"},
           {"\201\001\001", "keys must be strings"},
           {"\201\241a\304\001a", "attribute a: expected nil"},
           {"\201\241a\221\201\001\001", "attribute a: an ad's keys must be strings"},
           {"\201\241a\324\002a", "attribute a: expected nil"},
           {"\201\241a\324\001(", "attribute a: column 2"},
           {"\201\241a\317\377\377\377\377\377\377\377\377", "does not fit"},
       }) {
    EXPECT_THAT(complaint(unpacked(bytes)), HasSubstr(std::string(message)));
  }
}

}  // namespace
}  // namespace kettle::classad
