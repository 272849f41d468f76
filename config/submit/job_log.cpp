#include "config/submit/job_log.hpp"

#include <algorithm>

#include "config/submit/job_text.hpp"
#include "config/submit/work.hpp"

namespace kettle::submit {

bool log_may_vary(const Segment& segment) {
  const classad::Expr* shared = segment.shared->find("UserLog"_attr);
  return std::ranges::binary_search(segment.varying, "UserLog"_attr) ||
         (shared != nullptr && shared->literal() == nullptr);
}

std::string log_of(const Cluster& cluster, Proc proc) {
  const Segment& segment = cluster.segment_of(proc);
  if (!log_may_vary(segment)) return std::string(constant_string("UserLog"_attr, *segment.shared));
  const auto job = cluster.make_job(proc);
  if (!job) return {};
  classad::Trace trace;
  std::string path = classad::string_of("UserLog"_attr, *job, {.trace = &trace}).value_or("");
  WorkMeter::charge(trace.steps * work::per_evaluation_step);
  return path;
}

}  // namespace kettle::submit
