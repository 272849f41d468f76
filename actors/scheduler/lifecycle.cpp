#include "actors/scheduler/lifecycle.hpp"

#include <algorithm>

#include "runtime/store/job_filter.hpp"

namespace kettle::scheduling {

using classad::Name;

/// The next state of some jobs, as it is being worked out.
class Lifecycle::Revision {
 public:
  explicit Revision(const QueuedJobs& before) : jobs(before), state(*before.state), status(before.status) {}

  /// An attribute that the scheduler keeps. Those are the same for all the jobs of a range.
  [[nodiscard]] classad::Value get(Name name) const {
    if (state.changes.find(name) != nullptr) return classad::evaluate(name, state.changes);
    return varies(name) ? classad::evaluate(name, jobs.ad()) : classad::evaluate(name, *segment().shared);
  }

  void set(Name name, classad::Value value) { state.changes.set(name, std::move(value)); }

  /// Moves a value to the attribute that remembers it, as from `HoldReason` to `LastHoldReason`.
  void move(Name from, Name to) {
    if (const classad::Value value = get(from); !value.is_undefined()) set(to, value);
    state.changes.erase(from);
    if (varies(from) || segment().shared->find(from) != nullptr) set(from, {});
  }

  void enter(JobStatus next, UnixSeconds now) {
    if (status == JobStatus::running) move("RemoteHost"_attr, "LastRemoteHost"_attr);
    set("LastJobStatus"_attr, static_cast<int>(std::exchange(status, next)));
    set("JobStatus"_attr, static_cast<int>(next));
    set("EnteredCurrentStatus"_attr, now);
  }

  const QueuedJobs& jobs;
  StoredJobs state;
  JobStatus status;

 private:
  [[nodiscard]] const submit::Segment& segment() const { return jobs.cluster->segment_of(jobs.range.first); }
  [[nodiscard]] bool varies(Name name) const { return std::ranges::binary_search(segment().varying, name); }
};

void Lifecycle::submit(const SharedCluster& cluster, UnixSeconds now) {
  const auto queue = [&](JobRange range, const StoredJobs& state) {
    journal_.record(PutJobs{range, state});
    queue_.put(cluster, range, state);
  };
  for (const submit::Segment& segment : cluster->segments()) {
    if (!std::ranges::binary_search(segment.varying, "JobStatus"_attr)) {
      queue(segment.jobs, {});
      continue;
    }
    // Some are submitted on hold and some are not, and a range has one status.
    const auto status_of = [&](Proc proc) {
      return classad::integer_of("JobStatus"_attr, job_ad(*cluster, proc, {}));
    };
    for (JobRange range = segment.jobs; range.first <= segment.jobs.last; range.first = range.last + 1) {
      const auto status = status_of(range.last = range.first);
      while (range.last < segment.jobs.last && status_of(range.last + 1) == status) ++range.last;
      StoredJobs state;
      state.changes.set("JobStatus"_attr, status.value_or(1));
      queue(range, state);
    }
  }
  const submit::ClusterFacts& facts = cluster->facts();
  for (const submit::Segment& segment : cluster->segments()) {
    journal_.emit(cluster, segment.jobs, JobSubmitted{facts.submit_host}, now);
  }
}

void Lifecycle::hold(const QueuedJobs& jobs, const Hold& hold, UnixSeconds now) {
  Revision revision(jobs);
  evict_if_running(revision, "it was held", now);
  put_on_hold(revision, hold, now);
  save(revision);
}

void Lifecycle::release(const QueuedJobs& jobs, const std::string& reason, UnixSeconds now) {
  Revision revision(jobs);
  revision.move("HoldReason"_attr, "LastHoldReason"_attr);
  revision.move("HoldReasonCode"_attr, "LastHoldReasonCode"_attr);
  revision.move("HoldReasonSubCode"_attr, "LastHoldReasonSubCode"_attr);
  revision.set("ReleaseReason"_attr, reason);
  revision.enter(JobStatus::idle, now);
  emit(revision, JobReleased{reason}, now);
  save(revision);
}

void Lifecycle::remove(const QueuedJobs& jobs, const std::string& reason, UnixSeconds now) {
  Revision revision(jobs);
  evict_if_running(revision, "it was removed", now);
  revision.set("RemoveReason"_attr, reason);
  revision.enter(JobStatus::removed, now);
  revision.state.attempt_on ? save(revision) : abort(revision, now);
}

void Lifecycle::edit(const QueuedJobs& jobs, const classad::Ad& attributes) {
  Revision revision(jobs);
  revision.state.changes.update(attributes);
  save(revision);
}

AttemptNumber Lifecycle::reserve(const QueuedJobs& job, const NodeName& machine, Duration lease) {
  Revision revision(job);
  revision.state.attempt = revision.state.attempt.next();
  revision.state.attempt_on = machine;
  revision.state.lease_ms = static_cast<std::uint32_t>(lease / std::chrono::milliseconds(1));
  save(revision);
  return revision.state.attempt;
}

void Lifecycle::start(const QueuedJobs& job, const AttemptRunning& running, UnixSeconds now) {
  Revision revision(job);
  revision.state.changes.update(running.changes);
  revision.enter(JobStatus::running, now);
  emit(revision, running.event, now);
  save(revision);
}

void Lifecycle::conclude(const QueuedJobs& job, const AttemptOver& over, UnixSeconds now) {
  if (std::holds_alternative<std::monostate>(over.verdict))
    return write_off(job, "its machine gave it back", now);
  Revision revision(job);
  revision.state.attempt_on.reset();
  revision.state.changes.update(over.changes);
  if (const auto* terminated = std::get_if<JobTerminated>(&over.verdict)) {
    revision.enter(JobStatus::completed, now);
    revision.set("CompletionDate"_attr, now);
    emit(revision, *terminated, now);
    return retire(revision);
  }
  if (const auto* held = std::get_if<JobHeld>(&over.verdict)) {
    put_on_hold(revision, held->hold, now);
  } else if (revision.status == JobStatus::running) {
    revision.enter(JobStatus::idle, now);
    emit(revision, std::get<JobEvicted>(over.verdict), now);
  }
  save(revision);
}

void Lifecycle::write_off(const QueuedJobs& job, const std::string& reason, UnixSeconds now) {
  Revision revision(job);
  revision.state.attempt_on.reset();
  if (revision.status == JobStatus::removed) return abort(revision, now);
  if (revision.status == JobStatus::running) {
    evict_if_running(revision, reason, now);
    revision.enter(JobStatus::idle, now);
  }
  save(revision);
}

void Lifecycle::evict_if_running(Revision& revision, const std::string& reason, UnixSeconds now) {
  if (revision.status != JobStatus::running) return;
  const UnixSeconds started = revision.get("JobCurrentStartDate"_attr).as_integer().value_or(now);
  const Usage usage{static_cast<double>(now - std::clamp<UnixSeconds>(started, 0, now))};
  revision.set("RemoteWallClockTime"_attr,
               revision.get("RemoteWallClockTime"_attr).as_real().value_or(0) + usage.wall_seconds);
  emit(revision, JobEvicted{reason, usage}, now);
}

void Lifecycle::put_on_hold(Revision& revision, const Hold& hold, UnixSeconds now) {
  revision.set("HoldReason"_attr, hold.reason);
  revision.set("HoldReasonCode"_attr, static_cast<std::int32_t>(hold.code));
  revision.set("HoldReasonSubCode"_attr, hold.subcode);
  revision.set("NumHolds"_attr, revision.get("NumHolds"_attr).as_integer().value_or(0) + 1);
  revision.enter(JobStatus::held, now);
  emit(revision, JobHeld{hold}, now);
}

void Lifecycle::abort(const Revision& revision, UnixSeconds now) {
  emit(revision, JobAborted{std::string(revision.get("RemoveReason"_attr).as_string().value_or(""))}, now);
  retire(revision);
}

void Lifecycle::save(const Revision& revision) {
  journal_.record(PutJobs{revision.jobs.range, revision.state});
  queue_.put(revision.jobs.cluster, revision.jobs.range, revision.state);
}

void Lifecycle::retire(const Revision& revision) {
  journal_.record(RetireJobs{revision.jobs.range, revision.state.changes});
  queue_.erase(revision.jobs.range);
}

void Lifecycle::emit(const Revision& revision, EventDetail detail, UnixSeconds now) {
  journal_.emit(revision.jobs.cluster, revision.jobs.range, std::move(detail), now);
}

}  // namespace kettle::scheduling
