#include "cli/action/act.hpp"

namespace kettle::cli {
namespace {

Result<int> run(const Arguments& arguments, Console& console) {
  return change_status({.action = SuspendJobs{},
                        .infinitive = "suspend",
                        .done = "suspended",
                        .wrong_state = "not running to be suspended"},
                       arguments, console);
}

}  // namespace

Verb suspend_verb() {
  return {
      .name = "suspend",
      .twin = "condor_suspend",
      .summary = "Stop running jobs' processes where they are.",
      .usage = status_change_usage,
      .description =
          "A suspended job keeps its slot and its memory until `kettle continue` lets it go on. Its status "
          "changes once its processes have stopped.",
      .options = with_status_change_options({unrecorded_reason_option}),
      .examples = {{"kettle suspend 12", "the running jobs of cluster 12"}},
      .run = run,
  };
}

}  // namespace kettle::cli
