#include "cli/action/act.hpp"

namespace kettle::cli {
namespace {

Result<int> run(const Arguments& arguments, Console& console) {
  return change_status({.action = ReleaseJobs{arguments.value("reason").value_or("")},
                        .infinitive = "release",
                        .done = "released",
                        .wrong_state = "not held to be released"},
                       arguments, console);
}

}  // namespace

Verb release_verb() {
  return {
      .name = "release",
      .twin = "condor_release",
      .summary = "Let held jobs run again.",
      .usage = status_change_usage,
      .options = with_status_change_options({reason_option}),
      .examples = {{"kettle release -constraint 'HoldReasonCode == 13'", "jobs whose input was missing"}},
      .run = run,
  };
}

}  // namespace kettle::cli
