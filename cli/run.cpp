#include <fmt/core.h>

#include <algorithm>

#include "cli/assignment.hpp"
#include "cli/framework/verb.hpp"
#include "cli/run/follow.hpp"
#include "cli/run/interruption.hpp"
#include "cli/submission.hpp"
#include "messages/classad/evaluate.hpp"

namespace kettle::cli {
namespace {

Result<submit::Request> request_from(const Arguments& arguments) {
  submit::Request request;
  for (std::string& word : arguments.operands()) {
    if (is_assignment(word)) {
      request.assignments.push_back(std::move(word));
    } else if (request.file.empty()) {
      request.file = std::move(word);
    } else {
      return fail(
          ErrorCode::invalid_input,
          fmt::format("it runs one submit file, but was given \"{}\" and \"{}\"", request.file, word));
    }
  }
  if (request.file.empty()) return fail(ErrorCode::invalid_input, "name a submit file: kettle run FILE");
  return request;
}

/// `success_exit_code` may differ from job to job, so those that have one are made here to be asked.
Result<SuccessCode> success_code_of(const Submission& submission, ClusterId id) {
  const classad::Name name = "JobSuccessExitCode"_attr;
  const auto has_one = [&](const submit::SampleJob& job) { return job.ad.find(name) != nullptr; };
  if (std::ranges::none_of(submission.samples, has_one)) return SuccessCode();
  const auto cluster = submit::Cluster::compile(local_facts(id), submission.description);
  if (!cluster) return fail(cluster.error());
  return [name, jobs = *cluster](Proc proc) {
    return classad::integer_of(name, jobs->make_job(proc).value_or(classad::Ad())).value_or(0);
  };
}

/// A temporary node runs whatever its home has queued, such as the jobs of a run that was killed.
void tell_of_other_jobs(NodeInUse& node, std::string_view fate, Console& console) {
  const auto page =
      node.client().call(SummarizeJobs{.selection = {.constraint = "JobStatus != 3 && JobStatus != 4"}});
  if (!page || page->clusters.empty()) return;
  const std::uint32_t first = page->clusters.front().selected.cluster.value;
  console.note(fmt::format("Cluster {}{} is queued in {} too, and {}. To drop it: kettle up; kettle rm {}",
                           first, page->clusters.size() > 1 ? ", among others," : "",
                           node.home().folder().native(), fate, first));
}

Result<RunSummary> submit_and_follow(const Submission& submission, NodeInUse& node, Console& console) {
  warn_of_unmeetable_requests(submission, node.client(), console);
  if (interrupted()) return fail(ErrorCode::unavailable, "interrupted before anything was submitted");
  if (node.started_here()) tell_of_other_jobs(node, "comes first", console);
  const auto submitted = send_submission(submission, node.client(), node.home());
  if (!submitted) return fail(submitted.error());
  console.note(fmt::format("Submitted {} job{} as cluster {}{}.", submitted->job_count,
                           submitted->job_count == 1 ? "" : "s", submitted->cluster.value,
                           node.started_here() ? ", to a node started for this run" : ""));
  auto success_code = success_code_of(submission, submitted->cluster);
  if (!success_code) return fail(success_code.error());
  return follow_to_end(node, *submitted, std::move(*success_code), console);
}

int report(const RunSummary& summary, const Arguments& arguments, Console& console) {
  console.print(arguments.has("json") ? to_json(summary) : to_text(summary));
  console.flush();
  return summary.counts.succeeded == summary.counts.total() ? exit_success : exit_failure;
}

Result<int> run(const Arguments& arguments, Console& console) {
  const auto flags = node_flags(arguments);
  if (!flags) return fail(flags.error());
  if (const auto cpus = arguments.integer(cpus_option.name, 1); !cpus) return fail(cpus.error());
  const auto submission = request_from(arguments).and_then(
      [&](const submit::Request& request) { return prepare_submission(request, console); });
  if (!submission) return fail(submission.error());
  if (submission->job_count == 0) return report({}, arguments, console);

  auto node = NodeInUse::find_or_start(*flags, console);
  if (!node) return fail(node.error());
  if (!flags->empty() && !node->started_here()) {
    console.note("A node is up already, so --cpus and --memory have no effect.");
  }
  defer_interruptions();
  const auto summary = submit_and_follow(*submission, *node, console);
  if (!summary) console.report(summary.error());
  const int status = summary ? report(*summary, arguments, console) : exit_failure;
  if (node->started_here()) tell_of_other_jobs(*node, "runs only while a node is up there", console);
  node->leave();
  deliver_interruption();
  return status;
}

}  // namespace

Verb run_verb() {
  return {
      .name = "run",
      .summary = "Submit a file, show its progress, and wait for its jobs.",
      .usage = "[OPTIONS] FILE [KEY=VALUE...]",
      .description =
          "With no node up, it starts one, which stops when the last `kettle run` that uses it has ended. "
          "Progress goes to standard error: a bar on a terminal, and otherwise a line now and then. The "
          "summary goes to standard output, with the first ten failed jobs and the end of their standard "
          "error. The exit status is 0 only if every job exited with 0, or with its `success_exit_code`.\n\n"
          "When jobs wait and nothing has happened for a few seconds, it says why. It waits for a held job "
          "only if its `periodic_release` or `periodic_remove` will come true, and "
          "says "
          "so. It does not wait for other held jobs, nor for those that its own node can never fit: it lets "
          "the "
          "others finish, and says why. On its own node it removes them, and on another they stay queued. "
          "Ctrl-C, SIGTERM or a hang-up removes all of its jobs. If the node goes down, it waits a minute "
          "for it to come back.",
      .options = {{cpus_option.name, 0, cpus_option.values, "Cores to offer, if it starts a node."},
                  {memory_option.name, 0, memory_option.values, "Memory to offer, if it starts a node."},
                  {"json", 0, "", "Print the summary as JSON."}},
      .examples = {{"kettle run sweep.sub", "Run a sweep to its end."},
                   {"kettle run sweep.sub seed=7 --cpus 2", "Define `$(seed)`, and use only two cores."}},
      .run = run,
  };
}

}  // namespace kettle::cli
