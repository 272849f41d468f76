#include "actors/scheduler/workers.hpp"

namespace kettle::scheduling {

Workers::Attachment Workers::attach(const NodeName& machine, LinkId link, AttachMachine attach) {
  Attachment attachment;
  Session& session = sessions_[machine];
  const bool is_new = session.number != attach.session || (!session.control && !session.transfers);
  if (is_new) {
    // A link that is older than the session's brings a message that was overtaken. It vouches for nothing.
    if (link < std::max(session.control, session.transfers)) return attachment;
    for (const auto& old : {session.control, session.transfers}) {
      if (old && by_link_.erase(*old) > 0) attachment.superseded.push_back(*old);
    }
    session = {attach.session,
               attach.process,
               {.vouches = attachment.superseded.empty() || session.process == attach.process}};
  }
  std::optional<LinkId>& place = attach.for_transfers ? session.transfers : session.control;
  if (place && *place != link) return attachment;
  if (!std::exchange(place, link)) {
    if (!attach.for_transfers) {
      session.reunion.held = std::move(attach.held);
      session.reunion.asked_at = attach.asked_at;
    }
    if (session.control && session.transfers) attachment.reunion = std::move(session.reunion);
  }
  by_link_[link] = machine;
  attachment.kind = is_new ? Attachment::Kind::new_session : Attachment::Kind::same_session;
  return attachment;
}

std::optional<std::pair<NodeName, std::optional<LinkId>>> Workers::detach(LinkId link) {
  const auto found = by_link_.extract(link);
  if (!found) return std::nullopt;
  const Session session = sessions_.extract(found.mapped()).mapped();
  const std::optional<LinkId> other = session.control == link ? session.transfers : session.control;
  if (other) by_link_.erase(*other);
  return std::pair{found.mapped(), other};
}

std::optional<WorkerLinks> Workers::links_of(const NodeName& machine) const {
  const auto found = sessions_.find(machine);
  if (found == sessions_.end() || !found->second.control || !found->second.transfers) return std::nullopt;
  return WorkerLinks{*found->second.control, *found->second.transfers};
}

void Workers::await(const NodeName& machine, const QueuedJobs& job, Instant until) {
  Absence& absence = absences_[machine];
  const auto& wait = absence.jobs[job.range.front()] = {until, limits_of(job.ad()).value_or(LimitAmounts{})};
  add_limits(absence.limits, wait.limits, 1);
  absence.soonest = std::min(absence.soonest, until);
}

std::optional<Instant> Workers::awaited_until(const NodeName& machine, JobId job) const {
  const auto found = absences_.find(machine);
  if (found == absences_.end() || !found->second.jobs.contains(job)) return std::nullopt;
  return found->second.jobs.at(job).until;
}

std::set<NodeName> Workers::awaited() const {
  std::set<NodeName> machines;
  for (const auto& [machine, absence] : absences_) machines.insert(machine);
  return machines;
}

std::set<JobId> Workers::stop_awaiting(const NodeName& machine) {
  std::set<JobId> jobs;
  if (const auto absence = absences_.extract(machine)) {
    for (const auto& [job, wait] : absence.mapped().jobs) jobs.insert(job);
  }
  return jobs;
}

std::vector<JobId> Workers::give_up(Context& context) {
  std::vector<JobId> jobs;
  for (auto& [machine, absence] : absences_) {
    if (absence.soonest <= context.now().steady) absence.take_overdue(context.now().steady, jobs);
    if (!absence.jobs.empty()) context.wake_at(absence.soonest);
  }
  std::erase_if(absences_, [](const auto& entry) { return entry.second.jobs.empty(); });
  return jobs;
}

void Workers::Absence::take_overdue(Instant now, std::vector<JobId>& overdue) {
  soonest = Instant::max();
  std::erase_if(jobs, [&](const auto& entry) {
    const Wait& wait = entry.second;
    if (wait.until > now) {
      soonest = std::min(soonest, wait.until);
      return false;
    }
    add_limits(limits, wait.limits, -1);
    overdue.push_back(entry.first);
    return true;
  });
}

}  // namespace kettle::scheduling
