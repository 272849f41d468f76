#include "actors/scheduler/chirps.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/scheduler/actions.hpp"
#include "config/submit/chirp_rights.hpp"
#include "config/submit/words.hpp"

namespace kettle::scheduling {
namespace {

using classad::Name;

constexpr std::uint32_t notes_per_attempt = 1000;
// A process never forgets a name, and jobs must leave room in its table for submissions.
constexpr std::size_t new_names_per_attempt = 200;
constexpr std::size_t new_names_in_all = 20'000;

Result<> check_size(std::string_view what, std::string_view text) {
  if (text.size() <= max_chirp_bytes) return {};
  return fail(ErrorCode::limit_exceeded, fmt::format("{} may be at most {} bytes", what, max_chirp_bytes));
}

Result<> check_name(std::string_view name) {
  if (submit::is_identifier(name)) return {};
  return fail(ErrorCode::invalid_input, submit::quote(name) + " is not an attribute name");
}

bool is_new(std::string_view spelling) {
  const auto known = Name::find(spelling);
  return !known || known->text() != spelling;
}

/// At least as many as setting it would add to the table: its own, and those of any ad nested in it.
std::size_t new_names_in(const SetJobAttribute& set) {
  std::size_t count = is_new(set.name) ? 1 : 0;
  const std::string_view text = set.expression;
  for (auto sign = text.find('=', text.find('[')); sign != std::string_view::npos;
       sign = text.find('=', sign + 1)) {
    const std::string_view before = trim(text.substr(0, sign));
    const auto start = std::find_if_not(before.rbegin(), before.rend(), submit::is_name_character).base();
    if (is_new({start, before.end()})) ++count;
  }
  return count;
}

}  // namespace

void Chirps::handle(Context& context, const AttemptChirped& chirped) {
  if (dispatcher_.actor_of(chirped.job, chirped.attempt) == nullptr) return;
  const QueuedJobs job = queue_.find(chirped.job).value();
  auto reply = std::visit([&](const auto& call) { return answer(context, job, call); }, chirped.call);
  ChirpAnswered answered = reply ? ChirpAnswered{std::move(*reply)} : ChirpAnswered{std::move(reply.error())};
  // Every answer waits for the commit, which keeps them in order.
  journal_.after_commit([actor = context.origin().as<JobProtocol>(),
                         answered = std::move(answered)](Context& later) { later.send(actor, answered); });
}

Result<ChirpReply> Chirps::answer(Context& /*context*/, const QueuedJobs& /*job*/,
                                  std::monostate /*unknown*/) {
  return fail(ErrorCode::unsupported, "this version of Kettle has no such call");
}

Result<ChirpReply> Chirps::answer(Context& /*context*/, const QueuedJobs& job, const GetJobAttribute& get) {
  if (auto checked = check_name(get.name); !checked) return fail(checked.error());
  const classad::Ad ad = job.ad();
  const auto name = Name::find(get.name);
  const classad::Expr* expr = name ? ad.find(*name) : nullptr;
  return ChirpReply{expr != nullptr ? to_text(*expr) : "UNDEFINED"};
}

Result<ChirpReply> Chirps::answer(Context& context, const QueuedJobs& job, const SetJobAttribute& set) {
  const auto checked = check_name(set.name)
                           .and_then([&] { return check_size("an expression", set.expression); })
                           .and_then([&] { return allow_names(job.range.front(), new_names_in(set)); });
  if (!checked) return fail(checked.error());
  const auto name = Name::from_input(set.name);
  if (!name) return fail(name.error());
  if (auto allowed = submit::check_job_may_set(*name, job.ad()); !allowed) return fail(allowed.error());
  auto expr = classad::parse(set.expression);
  if (!expr) return fail(expr.error().code, "the value does not parse: " + expr.error().message);

  classad::Ad attributes;
  attributes.set(*name, std::move(*expr));
  if (auto allowed = check_edit(job, attributes); !allowed) return fail(allowed.error());
  lifecycle_.edit(job, attributes);
  dispatcher_.edited(context, job.range.front(), attributes);
  return ChirpReply{};
}

Result<ChirpReply> Chirps::answer(Context& context, const QueuedJobs& job, const AddLogNote& note) {
  if (auto checked = check_size("a note", note.text); !checked) return fail(checked.error());
  std::uint32_t& notes = dispatcher_.chirped_by(job.range.front()).notes;
  if (notes == notes_per_attempt) {
    return fail(ErrorCode::limit_exceeded,
                fmt::format("one run of a job may add at most {} notes to its log", notes_per_attempt));
  }
  ++notes;
  journal_.emit(job.cluster, job.range, JobNoted{note.text}, context.now().wall);
  return ChirpReply{};
}

Result<> Chirps::allow_names(JobId job, std::size_t count) {
  std::size_t& of_attempt = dispatcher_.chirped_by(job).new_names;
  if (of_attempt + count > new_names_per_attempt) {
    return fail(ErrorCode::limit_exceeded,
                fmt::format("one run of a job may bring in at most {} new names", new_names_per_attempt));
  }
  if (new_names_ + count > new_names_in_all) {
    return fail(ErrorCode::limit_exceeded,
                fmt::format("jobs have brought in {} new names, which is the limit until the submit host's "
                            "node is restarted",
                            new_names_in_all));
  }
  of_attempt += count;
  new_names_ += count;
  return {};
}

}  // namespace kettle::scheduling
