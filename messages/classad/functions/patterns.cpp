// Matching and replacing by regular expression.

#include <algorithm>

#include "messages/classad/functions/function.hpp"
#include "messages/classad/functions/regex.hpp"
#include "messages/classad/functions/words.hpp"
#include "messages/classad/internal/letters.hpp"

namespace kettle::classad {
namespace {

Cell regexp(const Call& call) {
  const Arguments arguments(call);
  if (const auto refusal = arguments.unless_strings()) return *refusal;
  Regex regex(call.evaluator, arguments.text(0), arguments.text(2));
  return regex.valid() ? boolean_cell(regex.search(arguments.text(1))) : error_cell;
}

Cell regexp_member(const Call& call) {
  const Arguments arguments(call);
  if (arguments.any(Kind::error)) return error_cell;
  if (arguments.any(Kind::undefined)) return undefined_cell;
  const Cell list = arguments[1];
  if (arguments[0].kind != Kind::string || list.kind != Kind::list ||
      (call.size() == 3 && arguments[2].kind != Kind::string)) {
    return error_cell;
  }
  Regex regex(call.evaluator, arguments.text(0), arguments.text(2));
  Cell otherwise = boolean_cell(false);
  for (const Expr& item : items_in(list)) {
    const Cell value = call.item(list, item);
    if (value.kind == Kind::undefined) {
      otherwise = value;
    } else if (value.kind != Kind::string) {
      return error_cell;
    } else if (regex.valid() && regex.search(string_in(value))) {
      return boolean_cell(true);
    }
  }
  return otherwise;
}

Cell string_list_regexp_member(const Call& call) {
  const Arguments arguments(call);
  if (!arguments.all(Kind::string)) return error_cell;
  Regex regex(call.evaluator, arguments.text(0), arguments.text(3));
  if (!regex.valid()) return error_cell;
  const auto items =
      string_list_items(call.evaluator, arguments.text(1), arguments.text(2, string_list_delimiters));
  if (items.empty()) return undefined_cell;
  return boolean_cell(std::ranges::any_of(items, [&](std::string_view item) { return regex.search(item); }));
}

/// Appends the replacement, with the last match's groups in place of `\0` to `\9`.
bool expand(const Call& call, const Regex& regex, std::string_view replacement, std::string& out) {
  if (!call.evaluator.spend(replacement.size())) return false;
  for (std::size_t index = 0; index < replacement.size(); ++index) {
    if (replacement[index] != '\\' || index + 1 == replacement.size() || !is_digit(replacement[index + 1])) {
      out += replacement[index];
      continue;
    }
    const auto group = regex.group(static_cast<std::size_t>(replacement[++index] - '0'));
    if (!group || !call.evaluator.spend_on_text(group->size())) return false;
    out += *group;
  }
  return true;
}

/// Option `f` keeps the text around the matches, and `g` takes every match. These two can be implied.
template <bool Full, bool Global>
Cell substitute(const Call& call) {
  const Arguments arguments(call);
  if (const auto refusal = arguments.unless_strings()) return *refusal;
  const std::string_view subject = arguments.text(1);
  const bool full = Full || has_option(arguments.text(3), 'f');
  const bool global = Global || has_option(arguments.text(3), 'g');
  Regex regex(call.evaluator, arguments.text(0), arguments.text(3));
  if (!regex.valid()) return error_cell;

  std::string out;
  std::size_t done = 0;
  while (regex.search(subject, done)) {
    // An empty match would be found again without end.
    if (regex.start() < done || (global && regex.end() <= regex.start())) return error_cell;
    if (full) out += subject.substr(done, regex.start() - done);
    if (!expand(call, regex, arguments.text(2), out)) return error_cell;
    done = regex.end();
    if (!global) break;
  }
  if (full) out += subject.substr(done);
  return call.evaluator.keep_string(out);
}

constexpr auto functions = std::to_array<Function>({
    {"regexp", 2, 3, regexp, 32},
    {"regexpMember", 2, 3, regexp_member, 32},
    {"stringList_regexpMember", 2, 4, string_list_regexp_member, 32},
    {"regexps", 3, 4, substitute<false, false>, 32},
    {"replace", 3, 4, substitute<true, false>, 32},
    {"replaceAll", 3, 4, substitute<true, true>, 32},
});

}  // namespace

std::span<const Function> regex_functions() { return functions; }

}  // namespace kettle::classad
