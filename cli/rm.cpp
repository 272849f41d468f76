#include "cli/action/act.hpp"

namespace kettle::cli {
namespace {

Result<int> run(const Arguments& arguments, Console& console) {
  return change_status({.action = RemoveJobs{arguments.value("reason").value_or("")},
                        .infinitive = "remove",
                        .done = "marked for removal",
                        .wrong_state = "already marked for removal",
                        .gone_is_done = arguments.has("forcex")},
                       arguments, console);
}

}  // namespace

Verb rm_verb() {
  return {
      .name = "rm",
      .twin = "condor_rm",
      .summary = "Remove jobs from the queue, and stop those that are running.",
      .usage = status_change_usage,
      .options = with_status_change_options({
          reason_option,
          {"forcex", 1, "",
           "Succeed even if the jobs have gone already. A removed job is listed until its processes end."},
      }),
      .examples = {{"kettle rm 12", "all of cluster 12"},
                   {"kettle rm -constraint 'JobStatus == 5'", "your held jobs"}},
      .run = run,
  };
}

}  // namespace kettle::cli
