#include "actors/scheduler/witness.hpp"

namespace kettle::scheduling {
namespace {

/// A look goes through every claim, so a stream of short jobs must not make one for each.
constexpr Duration look_interval = std::chrono::seconds(1);

}  // namespace

void Witness::manager_reached(LinkId link) {
  negotiator_ = {link};
  watched_.clear();
  told_.clear();
}

void Witness::handle(const WatchMachine& watch) {
  told_.erase(watch.machine);
  if (watch.called_off) {
    watched_.erase(watch.machine);
  } else {
    watched_.insert(watch.machine);
  }
}

void Witness::wake(Context& context) {
  if (!negotiator_ || (watched_.empty() && told_.empty() && workers_.absences().empty())) return;
  if (context.now().steady < next_look_) return context.wake_at(next_look_);
  next_look_ = context.now().steady + look_interval;
  std::set<NodeName> machines = workers_.awaited();
  machines.insert(watched_.begin(), watched_.end());
  std::erase_if(told_, [&](const auto& told) { return !machines.contains(told.first); });
  auto connected = dispatcher_.a_job_of_each_claim_on(machines);
  for (const NodeName& machine : machines)
    tell(context, machine, with_absentees(machine, std::move(connected[machine])));
}

void Witness::tell(Context& context, const NodeName& machine, const std::vector<JobId>& jobs) {
  const auto [told, is_first] = told_.try_emplace(machine);
  if (!is_first && told->second == jobs) return;
  told->second = jobs;
  HeldOnMachine held{machine};
  for (const JobId job : jobs) held.shares.push_back(share_of(job));
  context.send(negotiator_.value(), std::move(held));
}

/// One for each slot. Jobs that stood in line on a machine that was lost do not start there.
std::vector<JobId> Witness::with_absentees(const NodeName& machine, std::vector<JobId> jobs) const {
  const auto absence = workers_.absences().find(machine);
  if (absence == workers_.absences().end()) return jobs;
  for (const auto& [id, wait] : absence->second.jobs) {
    const auto job = queue_.find(id);
    if (job && job->status != JobStatus::idle) jobs.push_back(id);
  }
  return jobs;
}

HeldShare Witness::share_of(JobId id) const {
  const QueuedJobs job = queue_.find(id).value();
  const classad::Ad ad = job.ad();
  const auto amount = [&](classad::Name given, classad::Name asked) {
    return classad::integer_of(given, ad).value_or(classad::integer_of(asked, ad).value_or(1));
  };
  const Account& owner = job.cluster->facts().owner;
  // Its group may have been taken away since it started.
  return {charging_.claimant_of(ad, owner).value_or(Claimant{owner.name}),
          {amount("CpusProvisioned"_attr, "RequestCpus"_attr),
           amount("MemoryProvisioned"_attr, "RequestMemory"_attr)}};
}

}  // namespace kettle::scheduling
