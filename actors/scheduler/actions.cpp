#include "actors/scheduler/actions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "actors/scheduler/selection.hpp"
#include "config/submit/support.hpp"
#include "messages/classad/packing.hpp"

namespace kettle::scheduling {
namespace {

constexpr std::size_t max_reason_bytes = 4096;
/// What edits may add to a job in all, so that its ad still fits a frame.
constexpr std::size_t max_edit_bytes = std::size_t{1} << 20;
/// Changing a range is about this many times the work of looking at one.
constexpr std::size_t visits_per_change = 3;

std::string reason_for(const std::string& given, std::string_view command, const Context& context) {
  return fmt::format("{} (by user {})", given.empty() ? fmt::format("via {}", command) : given,
                     context.principal().account.name);
}

Result<> check_edit(const QueuedJobs& jobs, const classad::Ad& attributes) {
  for (const classad::Attribute& attribute : attributes.own()) {
    // A job's events have been promised to the log that it was submitted with.
    if (submit::is_protected(attribute.name) || attribute.name == "UserLog"_attr) {
      return fail(ErrorCode::permission_denied, fmt::format("{} cannot be edited", attribute.name.text()));
    }
  }
  std::string packed;
  classad::Ad changes = jobs.state->changes;
  changes.update(attributes);
  classad::pack(changes, packed);
  if (packed.size() > max_edit_bytes) {
    return fail(ErrorCode::limit_exceeded,
                fmt::format("a job's edits may be at most {} bytes", max_edit_bytes));
  }
  return submit::check_supported(job_ad(*jobs.cluster, jobs.range.first, changes));
}

Result<> check(const JobAction& action) {
  return std::visit(
      Overloaded{[](std::monostate) -> Result<> {
                   return fail(ErrorCode::unsupported, "this version of Kettle has no such action");
                 },
                 [](const auto& known) -> Result<> {
                   if constexpr (requires { known.reason; }) {
                     if (known.reason.size() > max_reason_bytes) {
                       return fail(ErrorCode::limit_exceeded,
                                   fmt::format("a reason may be at most {} bytes", max_reason_bytes));
                     }
                   }
                   return {};
                 }},
      action);
}

}  // namespace

bool may_act_on(const Principal& user, const submit::Cluster& cluster) {
  return has_any(user.roles, Roles::admin) || user.account.uid == cluster.facts().owner.uid;
}

Result<ActionPage> Actions::act(Context& context, const ActOnJobs& request) {
  if (auto checked = check(request.action); !checked) return fail(checked.error());
  const auto filter =
      JobFilter::make(request.selection, std::nullopt, context.principal(), context.now().wall);
  if (!filter) return fail(filter.error());
  Selection selection(queue_, *filter, request.from);
  const auto needs_each_job = [&](const QueuedJobs& jobs) {
    return std::holds_alternative<AddToPriority>(request.action) &&
           jobs.differ_in(std::array{"JobPrio"_attr}, jobs.ad());
  };
  ActionPage page;
  std::vector<QueuedJobs> allowed;
  const auto* edit = std::get_if<EditJobs>(&request.action);
  while (auto jobs = selection.next_range(needs_each_job)) {
    selection.budget().charge_visit(visits_per_change);
    if (!may_act_on(context.principal(), *jobs->cluster)) {
      page.denied += jobs->range.size();
      continue;
    }
    // A refusal leaves the whole page as it was.
    if (auto checked = edit != nullptr ? check_edit(*jobs, edit->attributes) : Result<>(); !checked)
      return fail(checked.error());
    allowed.push_back(std::move(*jobs));
  }
  for (const QueuedJobs& jobs : allowed) {
    const bool applied =
        std::visit([&](const auto& action) { return apply(context, jobs, action); }, request.action);
    (applied ? page.changed : page.wrong_state) += jobs.range.size();
  }
  page.next = selection.rest();
  return page;
}

// A job with an attempt is always a range of its own, so `front()` is the only one that can have one.

bool Actions::apply(Context& context, const QueuedJobs& jobs, const RemoveJobs& remove) {
  const std::string reason = reason_for(remove.reason, "condor_rm", context);
  if (jobs.status == JobStatus::removed) return false;
  dispatcher_.abandon(context, jobs.range.front());
  lifecycle_.remove(jobs, reason, context.now().wall);
  return true;
}

bool Actions::apply(Context& context, const QueuedJobs& jobs, const HoldJobs& hold) {
  const std::string reason = reason_for(hold.reason, "condor_hold", context);
  if (jobs.status == JobStatus::removed || jobs.status == JobStatus::held) return false;
  dispatcher_.abandon(context, jobs.range.front());
  lifecycle_.hold(jobs, {HoldCode::user_request, hold.subcode, reason}, context.now().wall);
  return true;
}

bool Actions::apply(Context& context, const QueuedJobs& jobs, const ReleaseJobs& release) {
  const std::string reason = reason_for(release.reason, "condor_release", context);
  if (jobs.status != JobStatus::held) return false;
  lifecycle_.release(jobs, reason, context.now().wall);
  return true;
}

bool Actions::apply(Context& context, const QueuedJobs& jobs, const EditJobs& edit) {
  if (jobs.status == JobStatus::removed) return false;
  lifecycle_.edit(jobs, edit.attributes);
  dispatcher_.edited(context, jobs.range.front(), edit.attributes);
  return true;
}

bool Actions::apply(Context& context, const QueuedJobs& jobs, const AddToPriority& change) {
  using Limits = std::numeric_limits<std::int32_t>;
  const auto bounded = [](std::int64_t priority) {
    return std::clamp<std::int64_t>(priority, Limits::min(), Limits::max());
  };
  EditJobs edit;
  edit.attributes.set(
      "JobPrio"_attr,
      bounded(bounded(classad::integer_of("JobPrio"_attr, jobs.ad()).value_or(0)) + change.amount));
  return apply(context, jobs, edit);
}

}  // namespace kettle::scheduling
