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
  absence.jobs.push_back(job.range.front());
  add_limits(absence.limits, limits_of(job.ad()).value_or(LimitAmounts{}), 1);
  absence.until = std::max(absence.until, until);
}

std::optional<Instant> Workers::awaited_until(const NodeName& machine, JobId job) const {
  const auto found = absences_.find(machine);
  if (found == absences_.end() || std::ranges::count(found->second.jobs, job) == 0) return std::nullopt;
  return found->second.until;
}

std::set<NodeName> Workers::awaited() const {
  std::set<NodeName> machines;
  for (const auto& [machine, absence] : absences_) machines.insert(machine);
  return machines;
}

std::vector<JobId> Workers::stop_awaiting(const NodeName& machine) {
  auto absence = absences_.extract(machine);
  return absence ? std::move(absence.mapped().jobs) : std::vector<JobId>{};
}

std::vector<JobId> Workers::give_up(Context& context) {
  std::vector<JobId> jobs;
  std::erase_if(absences_, [&](const auto& entry) {
    const Absence& absence = entry.second;
    const bool over = absence.until <= context.now().steady;
    if (over) {
      jobs.insert(jobs.end(), absence.jobs.begin(), absence.jobs.end());
    } else {
      context.wake_at(absence.until);
    }
    return over;
  });
  return jobs;
}

}  // namespace kettle::scheduling
