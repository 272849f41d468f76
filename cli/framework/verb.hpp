#pragma once

#include <string_view>
#include <vector>

#include "cli/framework/console.hpp"
#include "cli/framework/options.hpp"

namespace kettle::cli {

constexpr int exit_success = 0;
constexpr int exit_failure = 1;

inline Result<int> status_of(const Result<>& outcome) {
  if (!outcome) return fail(outcome.error());
  return exit_success;
}

struct Example {
  /// A whole command line, such as "kettle q -hold".
  std::string_view command;
  std::string_view purpose;
};

/// One command. Its file defines `Verb NAME_verb()`, and `verbs.cpp` lists it.
struct Verb {
  std::string_view name;
  /// The HTCondor command that it stands in for, if any. Such a verb's options are shown with one dash.
  std::string_view twin;
  /// A short sentence.
  std::string_view summary;
  /// What follows the name: "[OPTIONS] FILE". With no more than "[OPTIONS]", operands are refused.
  std::string_view usage;
  /// Paragraphs, with a blank line between them. They are wrapped when shown, but for lines that begin with a
  /// space.
  std::string_view description;
  std::vector<Option> options;
  std::vector<Example> examples;
  /// All that follows the first operand is an operand, even if it begins with a dash.
  bool options_come_first = false;
  /// Gives the exit status. An error is reported on standard error, and exits with `exit_failure`.
  Result<int> (*run)(const Arguments& arguments, Console& console) = nullptr;
};

/// In the order in which help lists them.
std::vector<Verb> all_verbs();

}  // namespace kettle::cli
