#include "cli/action/act.hpp"

namespace kettle::cli {
namespace {

Result<int> run(const Arguments& arguments, Console& console) {
  const bool fast = arguments.has("fast");
  return change_status({.action = VacateJobs{fast},
                        .infinitive = fast ? "fast-vacate" : "vacate",
                        .done = fast ? "fast-vacated" : "vacated",
                        .wrong_state = fast ? "not running to be fast-vacated" : "not running to be vacated"},
                       arguments, console);
}

}  // namespace

Verb vacate_job_verb() {
  return {
      .name = "vacate_job",
      .twin = "condor_vacate_job",
      .summary = "Evict running jobs, which then wait to run again.",
      .usage = status_change_usage,
      .description = "A job is sent its `kill_sig`, and has `job_max_vacate_time` to save its work and exit.",
      .options =
          with_status_change_options({{"fast", 1, "", "Kill the jobs at once."}, unrecorded_reason_option}),
      .examples = {{"kettle vacate_job 12.3", "start it again, from its checkpoint if it has one"}},
      .run = run,
  };
}

}  // namespace kettle::cli
