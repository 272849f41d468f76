#include "actors/scheduler/selection.hpp"

#include <algorithm>

namespace kettle::scheduling {
namespace {

/// Changing this many takes a few milliseconds.
constexpr std::size_t most_runs_joined = 5000;

}  // namespace

std::optional<QueuedJobs> Selection::next_range(
    const std::function<bool(const QueuedJobs&)>& needs_each_job) {
  while (look_ahead()) {
    const Proc first = ahead_->range.first;
    const bool whole = all_ahead_selected_ && !(needs_each_job && needs_each_job(*ahead_));
    QueuedJobs jobs = *ahead_;
    if (!whole) jobs.range.last = first;
    const bool selected =
        all_ahead_selected_ || filter_.select(*jobs.cluster, first, jobs.state->changes, budget_);
    pass(jobs.range.last);
    if (selected) return jobs;
  }
  return std::nullopt;
}

std::optional<classad::Ad> Selection::next_ad() {
  while (look_ahead()) {
    auto ad = filter_.select(*ahead_->cluster, ahead_->range.first, ahead_->state->changes, budget_);
    pass(ahead_->range.first);
    if (ad) return ad;
  }
  return std::nullopt;
}

bool Selection::look_ahead() {
  while (from_ && !budget_.spent()) {
    if (ahead_) return true;
    skip_to_named();
    ahead_ = from_ ? queue_.at_or_after(*from_, most_runs_joined) : std::nullopt;
    if (!ahead_) {
      from_.reset();
      break;
    }
    const std::vector<JobRange> named = filter_.named_parts(*ahead_->cluster, ahead_->range);
    budget_.charge_visit(1 + named.size() / 100 +
                         std::min<std::size_t>(ahead_->range.size(), most_runs_joined) / 10);
    std::optional<bool> verdict = false;
    if (!named.empty()) {
      ahead_->range = named.front();
      verdict = filter_.verdict_on_all(*ahead_->cluster, ahead_->range, ahead_->state->changes, budget_);
    }
    from_ = ahead_->range.front();
    all_ahead_selected_ = verdict == true;
    if (verdict == false) pass(ahead_->range.last);
    // Jobs that have been judged are handed over even if that spent the budget, or no page might have any.
    if (ahead_) return true;
  }
  return false;
}

void Selection::skip_to_named() {
  if (!filter_.clusters()) return;
  const std::vector<JobRange>& named = filter_.named_jobs();
  const auto next = std::ranges::partition_point(named, [&](const JobRange& jobs) {
    return JobId{jobs.cluster, jobs.last} < *from_;
  });
  from_ = next != named.end() ? std::optional(std::max(*from_, next->front())) : std::nullopt;
}

void Selection::pass(Proc last) {
  from_ = JobId{ahead_->range.cluster, last + 1};
  ahead_->range.first = last + 1;
  if (last == ahead_->range.last) ahead_.reset();
}

}  // namespace kettle::scheduling
