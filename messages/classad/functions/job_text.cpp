// A job's arguments and environment. Version 1 of their syntax has no quoting. In version 2, single quotes
// protect white space, and two in a row inside them stand for one.

#include <algorithm>
#include <map>

#include "messages/classad/functions/function.hpp"
#include "messages/classad/functions/words.hpp"
#include "messages/classad/internal/letters.hpp"
#include "messages/quoted_words.hpp"

namespace kettle::classad {
namespace {

using Variables = std::map<std::string, std::string>;

constexpr std::uint64_t steps_per_variable = 64;

std::optional<std::vector<std::string>> unquoted_words(const Call& call, std::string_view text) {
  if (!call.evaluator.spend(text.size() * 4)) return std::nullopt;
  auto words = split_quoted_words(text);
  return words ? std::optional(std::move(*words)) : std::nullopt;
}

bool add_variable(const Call& call, Variables& variables, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string_view::npos || !call.evaluator.spend(steps_per_variable))
    return false;
  variables[std::string(assignment.substr(0, equals))] = assignment;
  return true;
}

Cell version_two_text(const Call& call, const Variables& variables) {
  std::string text;
  for (const auto& variable : variables) {
    append_quoted_word(text, variable.second);
  }
  return call.evaluator.keep_string(text);
}

Cell env_v1_to_v2(const Call& call) {
  const Cell value = call[0];
  if (value.kind != Kind::string) return undefined_or_error(value);
  const std::string_view delimiters = string_in(value).starts_with('|') ? "|\n" : ";\n";
  Variables variables;
  for (std::string_view item :
       string_list_items(call.evaluator, string_in(value), delimiters, Padding::kept)) {
    item.remove_prefix(std::min(item.find_first_not_of(white_space), item.size()));
    if (!item.empty() && !add_variable(call, variables, item)) return error_cell;
  }
  return version_two_text(call, variables);
}

Cell merge_environment(const Call& call) {
  Variables variables;
  for (std::size_t index = 0; index < call.size(); ++index) {
    const Cell value = call[index];
    if (value.kind == Kind::undefined) continue;
    const auto words = value.kind == Kind::string ? unquoted_words(call, string_in(value)) : std::nullopt;
    if (!words) return error_cell;
    for (const std::string& word : *words) {
      if (!add_variable(call, variables, word)) return error_cell;
    }
  }
  return version_two_text(call, variables);
}

/// 1, 2, or else 0.
std::int64_t version_asked(const Call& call) {
  const Cell version = call.size() == 2 ? call[1] : integer_cell(2);
  return version.kind == Kind::integer && (version.integer == 1 || version.integer == 2) ? version.integer
                                                                                         : 0;
}

Cell list_to_args(const Call& call) {
  const Cell list = call[0];
  const std::int64_t version = version_asked(call);
  if (list.kind != Kind::list || version == 0) return error_cell;
  std::string text;
  for (const Expr& item : items_in(list)) {
    const Cell word = call.item(list, item);
    if (word.kind != Kind::string || !call.evaluator.spend(string_in(word).size())) return error_cell;
    if (version == 1 && std::ranges::any_of(string_in(word), is_space)) return error_cell;
    if (version == 1) {
      if (!text.empty()) text += ' ';
      text += string_in(word);
    } else {
      append_quoted_word(text, string_in(word));
    }
  }
  return call.evaluator.keep_string(text);
}

Cell args_to_list(const Call& call) {
  const Cell text = call[0];
  const std::int64_t version = version_asked(call);
  if (text.kind != Kind::string || version == 0) return error_cell;
  if (version == 1) return call.list_of(string_list_items(call.evaluator, string_in(text), white_space));
  const auto words = unquoted_words(call, string_in(text));
  return words ? call.list_of(std::vector<std::string_view>(words->begin(), words->end())) : error_cell;
}

constexpr auto functions = std::to_array<Function>({
    {"envV1ToV2", 1, 1, env_v1_to_v2},
    {"mergeEnvironment", 0, Function::any_number, merge_environment},
    {"listToArgs", 1, 2, list_to_args},
    {"argsToList", 1, 2, args_to_list},
});

}  // namespace

std::span<const Function> job_text_functions() { return functions; }

}  // namespace kettle::classad
