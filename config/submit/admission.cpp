#include "config/submit/admission.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/submit/job_log.hpp"
#include "config/submit/limits.hpp"
#include "config/submit/support.hpp"
#include "config/submit/work.hpp"

namespace kettle::submit {
namespace {

constexpr std::uint64_t most_jobs_with_own_hold = 1'000'000;

bool hold_varies(const Segment& segment) {
  return std::ranges::binary_search(segment.varying, "JobStatus"_attr);
}

Result<> check_features(const Cluster& cluster) {
  for (const Segment& segment : cluster.segments()) {
    if (auto supported = cluster.make_job(segment.jobs.first).and_then(check_supported); !supported)
      return supported;
  }
  return {};
}

/// Each such job has to be made before any is queued, and the scheduler does nothing else meanwhile. They are
/// all tried here, because the first says nothing of what the others take.
Result<> check_holds(const Cluster& cluster) {
  std::uint64_t count = 0;
  for (const Segment& segment : cluster.segments()) count += hold_varies(segment) ? segment.jobs.size() : 0;
  if (count > most_jobs_with_own_hold) {
    return fail(ErrorCode::limit_exceeded,
                fmt::format("hold may differ from job to job in at most {} jobs of a submission",
                            most_jobs_with_own_hold));
  }
  const WorkMeter meter;
  for (const Segment& segment : cluster.segments()) {
    if (!hold_varies(segment)) continue;
    for (Proc proc = segment.jobs.first; proc <= segment.jobs.last; ++proc) {
      // A job that fails is held when it is to run. Throwing its fault took about as long as a statement.
      if (!cluster.make_job(proc)) WorkMeter::charge(work::per_statement);
      if (meter.spent() <= limits::work_per_submission) continue;
      return fail(ErrorCode::limit_exceeded,
                  "hold differs from job to job, and making all these jobs at once takes too much work. "
                  "Queue those that are held with a statement of their own");
    }
  }
  return {};
}

Result<> check_logs(const Cluster& cluster) {
  const WorkMeter all;
  std::uint64_t expected = 0;
  for (const Segment& segment : cluster.segments()) {
    if (!log_may_vary(segment)) continue;
    const WorkMeter first;
    static_cast<void>(log_of(cluster, segment.jobs.first));
    expected += first.spent() * segment.jobs.size();
    if (all.spent() > limits::work_per_submission || expected > limits::work_for_logs(cluster.job_count())) {
      return fail(ErrorCode::limit_exceeded,
                  "log differs from job to job, and finding it for all these jobs takes too much work. "
                  "Give them one log");
    }
  }
  return {};
}

}  // namespace

Result<> check_admissible(const Cluster& cluster) {
  return check_features(cluster).and_then([&cluster] { return check_logs(cluster); }).and_then([&cluster] {
    return check_holds(cluster);
  });
}

}  // namespace kettle::submit
