#include "cli/run/cluster_watch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <limits>
#include <numeric>

#include "cli/framework/paging.hpp"
#include "cli/run/hold_policy.hpp"
#include "cli/run/interruption.hpp"
#include "cli/why/survey.hpp"
#include "messages/collector.hpp"

namespace kettle::cli {
namespace {

using classad::Ad;

/// The earliest position that the stream can still be read from, found by bisection from one that it cannot.
Result<EventNumber> oldest_position(Client& client, ClusterId cluster, EventNumber lost) {
  EventNumber kept{std::numeric_limits<std::int64_t>::max()};
  while (lost.next() < kept) {
    const EventNumber middle{std::midpoint(lost.value, kept.value)};
    const auto page = client.call(ReadEvents{middle, cluster});
    if (!page && page.error().code != ErrorCode::not_found) return fail(page.error());
    (page ? kept : lost) = middle;
  }
  return kept;
}

/// `take` returns whether to go on.
template <class Query, class Take>
Result<> for_each_job(Client& client, Query query, Take take) {
  return for_each_page(client, std::move(query),
                       [&](const auto& page) { return std::ranges::all_of(page.jobs, take); });
}

Proc proc_of(const Ad& job) { return static_cast<Proc>(classad::integer_of("ProcId"_attr, job).value_or(0)); }

std::string hold_reason_of(const Ad& job) {
  return classad::string_of("HoldReason"_attr, job).value_or("no reason was given");
}

/// All of a job that decides whether it fits.
Ad as_matched(const Ad& job, std::span<const Candidate> machines) {
  classad::References read = read_of_machines(job);
  for (const Candidate& machine : machines) {
    const auto by_machine = classad::references(std::array{"Requirements"_attr}, machine.now);
    read.own.insert(read.own.end(), by_machine.target.begin(), by_machine.target.end());
    read.any = read.any || by_machine.any;
  }
  return read.any ? job : classad::project(job, read.own);
}

}  // namespace

ClusterWatch::ClusterWatch(NodeInUse& node, const Submitted& submitted, SuccessCode success_code)
    : node_(node),
      cluster_(submitted.cluster),
      read_through_(submitted.events_after),
      tally_(submitted.job_count, std::move(success_code)) {}

Result<bool> ClusterWatch::read_events(std::uint32_t wait_ms) {
  const auto page = node_.client().call(ReadEvents{read_through_, cluster_, wait_ms});
  if (!page && page.error().code == ErrorCode::not_found) return recount().map([] { return true; });
  if (!page) return fail(page.error());
  for (const JobEvent& event : page->events) tally_.apply(event);
  read_through_ = page->through;
  return !page->events.empty();
}

Result<QueueCounts> ClusterWatch::count_queue() {
  QueueCounts queued;
  const auto read = for_each_page(node_.client(), SummarizeJobs{jobs_with({})}, [&](const SummaryPage& page) {
    for (const ClusterSummary& part : page.clusters) queued.add(part);
    return true;
  });
  return read.map([&] { return queued; });
}

Result<QueueCounts> ClusterWatch::read_queue() {
  auto queued = count_queue();
  if (!queued || queued->held <= counts().held) return queued;
  const QueryJobs query{jobs_with(JobStatus::held), Tally::attributes_read()};
  const auto read = for_each_job(node_.client(), query, [&](const Ad& job) {
    tally_.observe(job);
    return true;
  });
  return read ? queued : fail(read.error());
}

Result<HoldOutlook> ClusterWatch::hold_outlook() {
  HoldOutlook outlook;
  const UnixSeconds now = std::time(nullptr);
  // What an expression reads comes with it.
  const QueryJobs query{jobs_with(JobStatus::held),
                        std::vector<std::string>{"ProcId", "HoldReason", "HoldReasonCode", "PeriodicRelease",
                                                 "PeriodicRemove"}};
  const auto read = for_each_job(node_.client(), query, [&](const Ad& job) {
    if (auto policy = policy_that_lifts(job, now)) {
      outlook.awaited = AwaitedHold{{cluster_, proc_of(job)}, hold_reason_of(job), std::move(*policy)};
      return false;
    }
    ++outlook.final_holds;
    return !interrupted();
  });
  return read.map([&] { return outlook; });
}

/// For when events have been lost. The position is found first and the history is read last, so whatever
/// changes meanwhile is seen at least once.
Result<> ClusterWatch::recount() {
  Client& client = node_.client();
  const auto position = oldest_position(client, cluster_, read_through_);
  if (!position) return fail(position.error());
  const auto before = count_queue();
  if (!before) return fail(before.error());
  std::vector<std::string> attributes = Tally::attributes_read();
  attributes.emplace_back("JobMaterializeDate");
  std::uint64_t seen = before->unmaterialized;
  std::optional<Proc> last_materialized;
  const auto observe = [&](const Ad& job) {
    tally_.observe(job);
    ++seen;
    if (job.find("JobMaterializeDate"_attr) != nullptr)
      last_materialized = std::max(last_materialized.value_or(0), proc_of(job));
    return true;
  };
  auto read = for_each_job(client, QueryJobs{jobs_with({}), attributes}, observe);
  const std::uint64_t queued = seen;
  if (read) read = for_each_job(client, QueryHistory{jobs_with({}), attributes}, observe);
  if (!read) return read;
  if (last_materialized && before->unmaterialized == 0) {
    // Jobs that are removed before they enter the queue leave no record.
    tally_.apply({.jobs = {cluster_, *last_materialized + 1, std::numeric_limits<Proc>::max()},
                  .detail = JobAborted{}});
  }
  if (counts().unfinished() > queued) {
    return fail(ErrorCode::not_found,
                fmt::format("the node has no record of some jobs of cluster {}", cluster_.value));
  }
  read_through_ = *position;
  return {};
}

Result<StuckJobs> ClusterWatch::held_jobs() {
  StuckJobs held;
  if (counts().held == 0) return held;
  const QueryJobs query{jobs_with(JobStatus::held), Projection(StuckJobs::attributes_of_held())};
  const auto read = for_each_job(node_.client(), query, [&](const Ad& job) {
    held.add_held({cluster_, proc_of(job)}, hold_reason_of(job), job);
    return true;
  });
  return read.map([&] { return held; });
}

Result<std::vector<Candidate>> ClusterWatch::machines() {
  std::vector<Candidate> machines;
  const auto read = for_each_page(node_.client(), QueryMachines{"PartitionableSlot"}, [&](MachinePage& page) {
    for (Ad& slot : page.slots) machines.emplace_back(std::move(slot));
    return true;
  });
  return read.map([&] { return machines; });
}

Result<StuckJobs> ClusterWatch::misfits(std::span<const Candidate> machines) {
  StuckJobs misfits;
  const UnixSeconds now = std::time(nullptr);
  std::optional<Ad> analysed;
  Analysis analysis;
  const auto read = for_each_job(node_.client(), QueryJobs{jobs_with(JobStatus::idle)}, [&](const Ad& job) {
    if (Ad matched = as_matched(job, machines); matched != analysed) {
      analysis = analyse(matched, machines, now);
      analysed = std::move(matched);
    }
    if (!analysis.never_fits && !machines.empty()) return false;
    misfits.add({cluster_, proc_of(job)}, cause_text(analysis));
    return !interrupted();
  });
  return read.map([&] { return misfits; });
}

std::optional<Answer> ClusterWatch::why_waiting() {
  const JobSelection waiting{jobs_with({}).jobs, {}, "JobStatus == 1 || TransferQueued =?= true"};
  std::vector<JobName> first;
  const auto read = for_each_job(node_.client(), QueryJobs{waiting, std::vector<std::string>{"ProcId"}, 1},
                                 [&](const Ad& job) {
                                   first.push_back({cluster_, proc_of(job)});
                                   return false;
                                 });
  auto survey = read.and_then([&] { return survey_jobs(node_.client(), first); });
  if (!survey || survey->answers.empty()) return std::nullopt;
  return std::move(survey->answers.front());
}

std::vector<FailedJob> ClusterWatch::failed_jobs() {
  std::vector<FailedJob> failed;
  for (const auto& [proc, exit] : tally_.first_failures()) {
    FailedJob& job = failed.emplace_back(FailedJob{{cluster_, proc}, exit});
    const auto ad = find_ended(proc, std::vector<std::string>{"Err", "Iwd", "ExceptionName"});
    if (ad) job.exception = classad::string_of("ExceptionName"_attr, *ad).value_or("");
    if (ad) job.error_file = standard_error_of(*ad);
    if (!ad) job.error_tail = fail(ad.error());
    if (!job.error_file.empty()) job.error_tail = tail_of(job.error_file);
  }
  return failed;
}

/// A job that has ended is still in the queue if it asked to be left there.
Result<Ad> ClusterWatch::find_ended(Proc proc, const Projection& attributes) {
  const JobSelection selection{.jobs = {{cluster_, proc}}};
  Result<Ad> found = fail(ErrorCode::not_found, "the node has no record of the job");
  const auto keep = [&](const Ad& job) {
    found = job;
    return false;
  };
  auto read = for_each_job(node_.client(), QueryJobs{selection, attributes}, keep);
  if (read && !found) read = for_each_job(node_.client(), QueryHistory{selection, attributes, 1}, keep);
  return read ? found : fail(read.error());
}

Result<> ClusterWatch::remove_all(std::string reason) {
  const ActOnJobs request{jobs_with({}), RemoveJobs{std::move(reason)}};
  return for_each_page(node_.client(), request, [](const ActionPage&) { return true; });
}

JobSelection ClusterWatch::jobs_with(std::optional<JobStatus> status) const {
  return {.jobs = {{cluster_, std::nullopt}},
          .constraint = status ? fmt::format("JobStatus == {}", static_cast<int>(*status)) : ""};
}

}  // namespace kettle::cli
