#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/submit/cluster.hpp"
#include "messages/classad/evaluate.hpp"
#include "messages/scheduler_requests.hpp"

namespace kettle {

/// The ad of a queued or finished job. One that its cluster cannot make has just the shared attributes.
classad::Ad job_ad(const submit::Cluster& cluster, Proc proc, const classad::Ad& changes);

/// Bounds the work behind one page of a reply, so that no request keeps an actor for long.
class PageBudget {
 public:
  /// Counts a job or a range that was looked at, or other work as long as that of `count` of them.
  void charge_visit(std::size_t count = 1) { visits_ += count; }
  /// Counts a job that took this much work to make.
  void charge_making(std::uint64_t work);
  /// Counts an ad that goes into the reply.
  void charge_reply(const classad::Ad& ad);
  [[nodiscard]] classad::Trace* trace() { return &trace_; }
  /// In pages.
  [[nodiscard]] double used() const;
  [[nodiscard]] bool spent() const { return used() >= 1; }

 private:
  classad::Trace trace_;
  std::size_t visits_ = 0;
  std::size_t reply_bytes_ = 0;
  std::string packed_;
};

/// Applies a request's selection and projection, to the queue and to the history alike.
class JobFilter {
 public:
  static Result<JobFilter> make(const JobSelection& selection, const Projection& attributes,
                                const Principal& asker, UnixSeconds now);

  /// The clusters that selected jobs can be in, sorted. Nothing if it may be any.
  [[nodiscard]] const std::optional<std::vector<ClusterId>>& clusters() const { return clusters_; }
  /// The jobs named by id, in order and without overlaps. A whole cluster runs to the highest `Proc`.
  [[nodiscard]] const std::vector<JobRange>& named_jobs() const { return jobs_; }
  /// The parts of a range that the selection names by id or owner, in order.
  [[nodiscard]] std::vector<JobRange> named_parts(const submit::Cluster& cluster, JobRange range) const;
  [[nodiscard]] std::vector<JobRange> named_parts(std::string_view owner, JobRange range) const;

  /// Whether the selection is of a whole cluster, and so of these jobs that it has yet to materialise.
  /// They have no status, and a constraint must be true of them all alike.
  [[nodiscard]] bool selects_unmaterialized(const submit::Cluster& cluster, JobRange range,
                                            classad::Ad changes) const;

  /// The constraint's verdict, if it must be the same for every job of the range, which is within one
  /// segment. It charges the budget a visit.
  [[nodiscard]] std::optional<bool> verdict_on_all(const submit::Cluster& cluster, JobRange range,
                                                   const classad::Ad& changes, PageBudget& budget) const;
  /// The job's ad as the asker may see it, if the constraint is true of it. It charges the budget a visit.
  [[nodiscard]] std::optional<classad::Ad> select(const submit::Cluster& cluster, Proc proc,
                                                  const classad::Ad& changes, PageBudget& budget) const;
  [[nodiscard]] classad::Ad project(classad::Ad job) const;

 private:
  JobFilter() = default;

  void hide_from_asker(const submit::Cluster& cluster, classad::Ad& job) const;

  std::vector<JobRange> jobs_;
  /// Sorted.
  std::vector<std::string> owners_;
  std::optional<std::vector<ClusterId>> clusters_;
  std::optional<classad::Expr> constraint_;
  mutable std::optional<std::vector<classad::Name>> attributes_;
  mutable std::vector<std::string> unknown_attributes_;
  /// Unset for one who may see every user's environment.
  std::optional<std::uint32_t> asker_uid_;
  UnixSeconds now_ = 0;
  /// The shared ad that was last hidden from the asker, and its copy without the environment.
  mutable std::shared_ptr<const classad::Ad> hidden_, shown_;
};

}  // namespace kettle
