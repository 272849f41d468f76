#include "cli/action/act.hpp"

namespace kettle::cli {
namespace {

Result<int> run(const Arguments& arguments, Console& console) {
  using Limits = std::numeric_limits<std::int32_t>;
  const auto subcode = arguments.integer("subcode", Limits::min(), Limits::max());
  if (!subcode) return fail(subcode.error());
  const HoldJobs hold{arguments.value("reason").value_or(""),
                      static_cast<std::int32_t>(subcode->value_or(0))};
  return change_status({.action = hold, .infinitive = "hold", .done = "held", .wrong_state = "already held"},
                       arguments, console);
}

}  // namespace

Verb hold_verb() {
  return {
      .name = "hold",
      .twin = "condor_hold",
      .summary = "Stop jobs, and keep them from running until they are released.",
      .usage = status_change_usage,
      .options = with_status_change_options({reason_option, {"subcode", 1, "N", "Set HoldReasonSubCode."}}),
      .examples = {{"kettle hold 12 -reason 'the input is wrong'", "all of cluster 12"}},
      .run = run,
  };
}

}  // namespace kettle::cli
