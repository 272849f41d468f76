#include "actors/scheduler/job_classes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "messages/classad/packing.hpp"
#include "messages/classad/references.hpp"

namespace kettle::scheduling {
namespace {

using classad::Name;

/// An update stops growing at this size, so with one more class of at most this size it still fits a frame.
constexpr std::size_t max_class_bytes = std::size_t{2} << 20;
constexpr std::size_t bytes_per_entry = 128;

}  // namespace

void JobClasses::reset(std::optional<std::vector<Name>> names) {
  if (names) {
    names->insert(names->end(), {"Requirements"_attr, "Rank"_attr, "RequestCpus"_attr, "RequestMemory"_attr,
                                 "RequestDisk"_attr, "JobLeaseDuration"_attr});
    std::ranges::copy(Charging::attributes(), std::back_inserter(*names));
  }
  read_by_matching_ = std::move(names);
  classes_.clear();
  by_key_.clear();
  changed_.clear();
  outranking_.clear();
}

Result<Placing> JobClasses::classify(const classad::Ad& job, const Account& owner, const Charging& charging) {
  classad::Ad ad = read_by_matching_ ? classad::project(job, *read_by_matching_) : job;
  std::string key = owner.name + '\n';
  classad::pack(ad, key);
  if (key.size() > max_class_bytes) {
    return fail(
        ErrorCode::limit_exceeded,
        fmt::format("The job's requirements and requests are over the limit of {} bytes", max_class_bytes));
  }
  auto entry = by_key_.find(key);
  if (entry == by_key_.end()) {
    auto claimant = charging.claimant_of(ad, owner);
    if (!claimant) return fail(claimant.error());
    last_id_ = last_id_.next();
    entry = by_key_.emplace(std::move(key), last_id_).first;
    classes_[last_id_] = {owner.name, std::move(*claimant), std::move(ad), &entry->first};
  }
  return Placing{entry->second, classad::integer_of("JobPrio"_attr, job).value_or(0)};
}

void JobClasses::add(const Placing& placing, JobRange jobs) {
  Class& joined = classes_.at(placing.job_class);
  if (joined.holders > 0 && placing.priority > joined.order.priority) outranking_.insert(placing.job_class);
  joined.ranges.emplace(JobOrder{placing.priority, jobs.cluster}, jobs.first);
  joined.waiting += jobs.size();
  changed_.insert(placing.job_class);
}

void JobClasses::remove(const Placing& placing, JobRange jobs) {
  Class& left = classes_.at(placing.job_class);
  left.ranges.erase({JobOrder{placing.priority, jobs.cluster}, jobs.first});
  left.waiting -= jobs.size();
  changed_.insert(placing.job_class);
}

void JobClasses::hold(ClassId id) {
  if (const auto found = classes_.find(id); found != classes_.end()) ++found->second.holders;
}

void JobClasses::release(ClassId id) {
  const auto found = classes_.find(id);
  if (found != classes_.end() && --found->second.holders == 0) changed_.insert(id);
}

const JobClasses::Class* JobClasses::find(ClassId id) const {
  const auto found = classes_.find(id);
  return found != classes_.end() ? &found->second : nullptr;
}

std::optional<JobId> JobClasses::first_job(ClassId id) const {
  const Class* found = find(id);
  if (found == nullptr || found->ranges.empty()) return std::nullopt;
  const auto& [order, proc] = *found->ranges.begin();
  return JobId{order.cluster, proc};
}

bool JobClasses::needs_publishing() const {
  return std::ranges::any_of(changed_, [&](ClassId id) {
    const Class& changed = classes_.at(id);
    if (!changed.published || changed.is_unused()) return true;
    const auto& [waiting, order] = *changed.published;
    return changed.waiting > waiting || (changed.waiting == 0 && waiting > 0) ||
           changed.next_order() != order;
  });
}

bool JobClasses::publish(UpdateDemand& update) {
  for (std::size_t bytes = 0; !changed_.empty() && bytes < max_class_bytes; bytes += bytes_per_entry) {
    const ClassId id = changed_.extract(changed_.begin()).value();
    Class& changed = classes_.at(id);
    if (changed.is_unused()) {
      if (changed.published) update.dropped.push_back(id);
      by_key_.erase(by_key_.find(*changed.key));
      classes_.erase(id);
      continue;
    }
    changed.order = changed.next_order();
    ClassDemand& demand =
        update.classes.emplace_back(ClassDemand{id, {}, changed.owner, changed.waiting, changed.order});
    if (!changed.published) {
      demand.ad = changed.ad;
      demand.claimant = changed.claimant;
      bytes += changed.key->size();
    }
    changed.published = {changed.waiting, changed.order};
  }
  return !changed_.empty();
}

}  // namespace kettle::scheduling
