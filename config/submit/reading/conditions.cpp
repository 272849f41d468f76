#include "config/submit/reading/conditions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/submit/fault.hpp"
#include "messages/condor_release.hpp"

namespace kettle::submit {
namespace {

constexpr std::size_t deepest_nesting = 1000;

std::optional<std::string_view> after_word(std::string_view text, std::string_view word) {
  const bool found = starts_ignoring_case(text, word) &&
                     (text.size() == word.size() || !is_name_character(text[word.size()]));
  return found ? std::optional(trim(text.substr(word.size()))) : std::nullopt;
}

std::optional<bool> plain_truth(std::string_view text, Expander& expander) {
  if (is_one_of(text, "true yes")) return true;
  if (is_one_of(text, "false no")) return false;
  if (text.find_first_not_of("+-.0123456789") != std::string_view::npos) return std::nullopt;
  const auto whole = whole_number(text);
  return whole ? *whole != 0 : expander.evaluate(text).as_boolean();
}

bool test_version(std::string_view text) {
  const std::string_view comparison = text.substr(0, text.find_first_not_of("<>=!"));
  const auto parts = split(text.substr(comparison.size()), ".");
  const bool valid =
      is_one_of(comparison, "< <= == != >= >") && parts.size() >= 2 && parts.size() <= 3 &&
      std::ranges::all_of(parts, [](std::string_view part) { return whole_number(part).has_value(); });
  if (!valid) refuse("write a test of the version as in `if version >= 24.0`");
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const std::int64_t wanted = whole_number(parts[index]).value_or(0);
    if (condor_release[index] == wanted) continue;
    return comparison == "!=" || comparison.starts_with(condor_release[index] < wanted ? '<' : '>');
  }
  return comparison.ends_with('=') && comparison != "!=";
}

bool test_expanded(std::string_view text, Expander& expander) {
  if (text.empty()) return false;
  if (const auto truth = plain_truth(text, expander)) return *truth;
  if (const auto comparison = after_word(text, "version")) return test_version(*comparison);
  if (const auto name = after_word(text, "defined")) {
    if (name->empty()) return false;
    if (plain_truth(*name, expander)) return true;
    if (!is_name(*name)) refuse(fmt::format("`defined` takes the name of a macro, not {}", quote(*name)));
    return expander.is_defined(*name);
  }
  refuse(quote(text) +
         " is no condition: write true, false, a number, `defined NAME` or `version >= 24.0`. "
         "For an expression, put it in a macro and write `if $INT(macro)`");
}

}  // namespace

bool test_condition(std::string_view condition, Expander& expander) {
  if (condition.empty()) refuse("the condition is missing");
  const std::string expanded = expander.expand(condition);
  const std::string_view text = trim(expanded);
  return text.starts_with('!') ? !test_expanded(trim(text.substr(1)), expander)
                               : test_expanded(text, expander);
}

bool Conditionals::take(std::string_view word, std::string_view rest, std::size_t line, const Test& test) {
  if (!is_one_of(word, "if elif else endif")) return false;
  if (is_one_of(word, "if")) {
    if (open_.size() >= deepest_nesting)
      refuse_excess(fmt::format("`if` nests more than {} deep", deepest_nesting));
    open_.push_back({.line = line, .settled = !active()});
  }
  if (open_.empty()) refuse(quote(word) + " has no `if` before it");
  if (is_one_of(word, "endif")) {
    open_.pop_back();
    return true;
  }
  Block& block = open_.back();
  if (block.had_else) refuse(quote(word) + " cannot follow `else`");
  const auto condition = is_one_of(word, "else") ? after_word(rest, "if") : rest;
  block.had_else = !condition;
  block.active = !block.settled && (!condition || test(*condition));
  block.settled = block.settled || block.active;
  return true;
}

std::optional<std::size_t> Conditionals::unclosed() const {
  return open_.empty() ? std::nullopt : std::optional(open_.back().line);
}

}  // namespace kettle::submit
