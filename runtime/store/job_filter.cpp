#include "runtime/store/job_filter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "config/submit/work.hpp"
#include "messages/classad/packing.hpp"
#include "messages/classad/references.hpp"
#include "messages/text.hpp"

namespace kettle {
namespace {

// Each of these alone is two or three milliseconds of work.
constexpr std::size_t visits_per_page = 1500;
constexpr std::size_t steps_per_page = 150'000;
constexpr std::size_t bytes_per_page = std::size_t{512} << 10U;
/// The work of making a job that takes as long as a visit.
constexpr std::size_t work_per_visit = 1024;

constexpr std::size_t max_attributes = 1000;
/// Stands for a node, which owns no job: its account is blank, and so would read as root's.
constexpr std::uint32_t no_uid = std::numeric_limits<std::uint32_t>::max();

std::vector<JobRange> joined_ranges(const std::vector<JobName>& names) {
  std::vector<JobRange> ranges;
  ranges.reserve(names.size());
  for (const JobName& name : names) {
    ranges.push_back(
        {name.cluster, name.proc.value_or(0), name.proc.value_or(std::numeric_limits<Proc>::max())});
  }
  std::sort(ranges.begin(), ranges.end());

  std::vector<JobRange> joined;
  for (const JobRange& range : ranges) {
    const bool touches = !joined.empty() && joined.back().cluster == range.cluster &&
                         range.first <= std::uint64_t{joined.back().last} + 1;
    if (touches) {
      joined.back().last = std::max(joined.back().last, range.last);
    } else {
      joined.push_back(range);
    }
  }
  return joined;
}

std::vector<ClusterId> clusters_of(const std::vector<JobRange>& ranges) {
  std::vector<ClusterId> clusters;
  for (const JobRange& range : ranges) {
    if (clusters.empty() || clusters.back() != range.cluster) clusters.push_back(range.cluster);
  }
  return clusters;
}

void erase_environment(classad::Ad& ad) {
  ad.erase("Environment"_attr);
  ad.erase("Env"_attr);
}

bool has_environment(const classad::Ad& ad) {
  return ad.find("Environment"_attr) != nullptr || ad.find("Env"_attr) != nullptr;
}

}  // namespace

classad::Ad job_ad(const submit::Cluster& cluster, Proc proc, const classad::Ad& changes) {
  auto job = cluster.make_job(proc);
  if (!job) {
    job = classad::Ad(cluster.segment_of(proc).shared);
    job->set("ProcId"_attr, classad::Value(proc));
  }
  job->update(changes);
  return std::move(*job);
}

void PageBudget::charge_reply(const classad::Ad& ad) {
  packed_.clear();
  classad::pack(ad, packed_);
  reply_bytes_ += packed_.size();
}

void PageBudget::charge_making(std::uint64_t work) { charge_visit(1 + work / work_per_visit); }

double PageBudget::used() const {
  const auto share = [](std::uint64_t used, std::size_t allowed) {
    return static_cast<double>(used) / static_cast<double>(allowed);
  };
  return share(visits_, visits_per_page) + share(trace_.steps, steps_per_page) +
         share(reply_bytes_, bytes_per_page);
}

Result<JobFilter> JobFilter::make(const JobSelection& selection, const Projection& attributes,
                                  const Principal& asker, UnixSeconds now) {
  JobFilter filter;
  filter.now_ = now;
  filter.jobs_ = joined_ranges(selection.jobs);
  filter.owners_ = selection.owners;
  std::sort(filter.owners_.begin(), filter.owners_.end());
  if (filter.owners_.empty() && !filter.jobs_.empty()) filter.clusters_ = clusters_of(filter.jobs_);

  if (!trim(selection.constraint).empty()) {
    auto constraint = classad::parse(selection.constraint);
    if (!constraint) {
      return fail(constraint.error().code, "the constraint does not parse: " + constraint.error().message);
    }
    filter.constraint_ = std::move(*constraint);
  }
  if (attributes) {
    if (attributes->size() > max_attributes) {
      return fail(ErrorCode::limit_exceeded,
                  fmt::format("a query may name at most {} attributes", max_attributes));
    }
    filter.attributes_.emplace();
    filter.unknown_attributes_ = *attributes;
  }
  if (!has_any(asker.roles, Roles::admin)) {
    filter.asker_uid_ = has_any(asker.roles, Roles::user) ? asker.account.uid : no_uid;
  }
  return filter;
}

std::vector<JobRange> JobFilter::named_parts(const submit::Cluster& cluster, JobRange range) const {
  return named_parts(cluster.facts().owner.name, range);
}

std::vector<JobRange> JobFilter::named_parts(std::string_view owner, JobRange range) const {
  if ((jobs_.empty() && owners_.empty()) || std::binary_search(owners_.begin(), owners_.end(), owner)) {
    return {range};
  }
  std::vector<JobRange> parts;
  auto named = std::partition_point(jobs_.begin(), jobs_.end(), [&](const JobRange& jobs) {
    return JobId{jobs.cluster, jobs.last} < range.front();
  });
  for (; named != jobs_.end() && named->cluster == range.cluster && named->first <= range.last; ++named) {
    parts.push_back({range.cluster, std::max(named->first, range.first), std::min(named->last, range.last)});
  }
  return parts;
}

bool JobFilter::selects_unmaterialized(const submit::Cluster& cluster, JobRange range,
                                       classad::Ad changes) const {
  const JobRange whole{range.cluster, 0, std::numeric_limits<Proc>::max()};
  if (named_parts(cluster, whole) != std::vector{whole}) return false;
  if (!constraint_) return true;
  changes.set("JobStatus"_attr, classad::Value());
  PageBudget budget;
  for (Proc first = range.first; first <= range.last;) {
    const JobRange part{range.cluster, first, cluster.segment_of(first).jobs.last};
    if (budget.spent() || verdict_on_all(cluster, part, changes, budget) != true) return false;
    first = part.last + 1;
  }
  return true;
}

std::optional<bool> JobFilter::verdict_on_all(const submit::Cluster& cluster, JobRange range,
                                              const classad::Ad& changes, PageBudget& budget) const {
  budget.charge_visit();
  if (!constraint_) return true;

  const submit::Segment& segment = cluster.segment_of(range.first);
  classad::Ad common(segment.shared);
  common.update(changes);
  hide_from_asker(cluster, common);

  const classad::References read = classad::references(*constraint_, common, classad::UnknownNames::left_out);
  const auto varies = [&](classad::Name name) {
    return std::binary_search(segment.varying.begin(), segment.varying.end(), name) &&
           changes.find(name) == nullptr;
  };
  // A varying attribute that the shared ad lacks is listed as the target's.
  if (read.any || std::any_of(read.own.begin(), read.own.end(), varies) ||
      std::any_of(read.target.begin(), read.target.end(), varies)) {
    return std::nullopt;
  }

  classad::Trace trace;
  const bool verdict = classad::evaluate(*constraint_, common, {.now = now_, .trace = &trace}).is_true();
  budget.trace()->steps += trace.steps;
  return trace.volatile_result ? std::nullopt : std::optional(verdict);
}

std::optional<classad::Ad> JobFilter::select(const submit::Cluster& cluster, Proc proc,
                                             const classad::Ad& changes, PageBudget& budget) const {
  const submit::WorkMeter meter;
  classad::Ad job = job_ad(cluster, proc, changes);
  budget.charge_making(meter.spent());
  hide_from_asker(cluster, job);
  if (!constraint_) return job;

  const std::uint64_t seed = (std::uint64_t{cluster.facts().id.value} << 32U | proc) + now_;
  const classad::Environment environment{.now = now_, .trace = budget.trace(), .seed = seed};
  if (!classad::evaluate(*constraint_, job, environment).is_true()) return std::nullopt;
  return job;
}

classad::Ad JobFilter::project(classad::Ad job) const {
  if (!attributes_) return job;
  // A name becomes known when an ad that has it is made, and a query must not fill the table with others.
  std::erase_if(unknown_attributes_, [&](const std::string& spelling) {
    const auto name = classad::Name::find(spelling);
    if (name) attributes_->push_back(*name);
    return name.has_value();
  });
  return classad::project(job, *attributes_);
}

void JobFilter::hide_from_asker(const submit::Cluster& cluster, classad::Ad& job) const {
  if (!asker_uid_ || *asker_uid_ == cluster.facts().owner.uid) return;
  erase_environment(job);
  if (!has_environment(job)) return;
  if (job.parent() != hidden_) {
    classad::Ad shown;
    shown.update(*job.parent());
    erase_environment(shown);
    hidden_ = job.parent();
    shown_ = std::make_shared<const classad::Ad>(std::move(shown));
  }
  job.set_parent(shown_);
}

}  // namespace kettle
