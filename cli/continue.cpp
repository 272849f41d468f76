#include "cli/action/act.hpp"

namespace kettle::cli {
namespace {

Result<int> run(const Arguments& arguments, Console& console) {
  return change_status({.action = ContinueJobs{},
                        .infinitive = "continue",
                        .done = "continued",
                        .wrong_state = "not running to be continued"},
                       arguments, console);
}

}  // namespace

Verb continue_verb() {
  return {
      .name = "continue",
      .twin = "condor_continue",
      .summary = "Let suspended jobs go on.",
      .usage = status_change_usage,
      .options = with_status_change_options({unrecorded_reason_option}),
      .examples = {{"kettle continue 12", "the suspended jobs of cluster 12"}},
      .run = run,
  };
}

}  // namespace kettle::cli
