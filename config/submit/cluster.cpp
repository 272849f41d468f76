#include "config/submit/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/submit/fault.hpp"
#include "config/submit/limits.hpp"
#include "config/submit/translation/job_template.hpp"

namespace kettle::submit {
namespace {

void check_shape(const ClusterDescription& description) {
  if (!description.directory.starts_with('/') || description.directory.find('\0') != std::string::npos) {
    refuse("the submit folder " + quote(description.directory) + " is not an absolute path");
  }
  if (description.statements.size() > limits::statements) {
    refuse_excess(fmt::format("one submission may have at most {} queue statements", limits::statements));
  }
  std::size_t environment_bytes = description.directory.size();
  for (const std::string& entry : description.environment) environment_bytes += entry.size() + 1;
  if (environment_bytes > limits::environment_bytes) {
    refuse_excess(fmt::format("the environment passes the limit of {} bytes", limits::environment_bytes));
  }
  StatementStart end;
  for (const QueueStatement& statement : description.statements) end = after(end, statement);
  if (end.item != description.items.size()) {
    refuse(
        fmt::format("the statements count {} items, but there are {}", end.item, description.items.size()));
  }
  if (end.proc == 0) refuse("the description makes no job");
}

}  // namespace

Cluster::Cluster(ClusterFacts facts, ClusterDescription description)
    : facts_(std::move(facts)), description_(std::move(description)) {
  check_shape(description_);
  description_.items.shrink_to_fit();
  StatementStart start;
  std::size_t work = 0;
  std::size_t bytes = 0;
  for (const QueueStatement& statement : description_.statements) {
    if (job_count_of(statement) > 0) {
      templates_.push_back(std::make_unique<JobTemplate>(facts_, description_, statement, start));
      segments_.push_back(templates_.back()->segment());
      work += templates_.back()->work();
      if (work > limits::work_per_submission)
        refuse_excess("the queue statements together take too much work");
      bytes += templates_.back()->bytes();
      if (bytes > limits::compiled_bytes) {
        refuse_excess(fmt::format("the queue statements together take more memory than the limit of {} bytes",
                                  limits::compiled_bytes));
      }
    }
    start = after(start, statement);
  }
}

Cluster::~Cluster() = default;

Result<std::shared_ptr<const Cluster>> Cluster::compile(ClusterFacts facts, ClusterDescription description) {
  try {
    return std::shared_ptr<const Cluster>(new Cluster(std::move(facts), std::move(description)));
  } catch (const Fault& fault) {
    return fail(fault.to_error());
  }
}

std::size_t Cluster::index_of(Proc proc) const {
  const auto found = std::partition_point(segments_.begin(), segments_.end() - 1,
                                          [proc](const Segment& each) { return each.jobs.last < proc; });
  return static_cast<std::size_t>(found - segments_.begin());
}

const Segment& Cluster::segment_of(Proc proc) const { return segments_[index_of(proc)]; }

Result<classad::Ad> Cluster::make_job(Proc proc) const {
  if (proc >= job_count())
    return fail(ErrorCode::not_found, "there is no job " + to_string(JobId{facts_.id, proc}));
  try {
    return templates_[index_of(proc)]->make_job(proc);
  } catch (const Fault& fault) {
    return fail(fault.to_error());
  }
}

}  // namespace kettle::submit
