#include "actors/scheduler/intake.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/submit/admission.hpp"
#include "runtime/log.hpp"

namespace kettle::scheduling {
namespace {

/// For all the submissions that are on their way: 10 million items of 200 bytes.
constexpr std::size_t max_staged_bytes = std::size_t{2} << 30;
/// What each user may stage besides, when others have taken all that.
constexpr std::size_t staged_bytes_assured = std::size_t{64} << 20;
constexpr std::size_t max_token_bytes = 256;

void append(StageSubmission& whole, std::vector<QueueStatement> statements, const ItemList& items) {
  std::move(statements.begin(), statements.end(), std::back_inserter(whole.statements));
  whole.items.append(items);
}

}  // namespace

void Intake::handle(Context& context, StageSubmission part) {
  const LinkId link = context.origin().sender.link;
  std::size_t bytes = part.items.memory_bytes();
  for (const QueueStatement& statement : part.statements) bytes += memory_bytes(statement);
  const std::uint32_t uid = context.principal().account.uid;
  if (staged_bytes_ + bytes > max_staged_bytes && staged_by(uid) + bytes > staged_bytes_assured) {
    take_staged(link);
    return context.reply(
        Error{ErrorCode::limit_exceeded,
              fmt::format("submissions on their way may hold at most {} bytes", max_staged_bytes)});
  }
  Staged& staged = staged_[link];
  staged.uid = uid;
  staged.bytes += bytes;
  staged_bytes_ += bytes;
  append(staged.parts, std::move(part.statements), part.items);
  context.reply(Done{});
}

void Intake::handle(Context& context, Submit submit) {
  ClusterDescription& description = submit.description;
  StageSubmission whole = take_staged(context.origin().sender.link);
  append(whole, std::move(description.statements), description.items);
  description.statements = std::move(whole.statements);
  description.items = std::move(whole.items);
  description.items.shrink_to_fit();
  if (submit.token.size() > max_token_bytes) {
    return context.reply(
        Error{ErrorCode::limit_exceeded, fmt::format("a token may be at most {} bytes", max_token_bytes)});
  }
  context.send(Proxy<ArchiveProtocol>{}, LookUpToken{context.principal().account.uid, submit.token});
  waiting_.emplace_back(Asked{context.origin(), std::move(submit)});
}

void Intake::token_looked_up(Context& context, const Result<TokenLookedUp>& answer) {
  Asked asked = std::get<Asked>(std::move(waiting_.front()));
  waiting_.pop_front();
  const Account& owner = asked.submitter.principal->account;
  const auto outcome = answer.and_then([&](const TokenLookedUp& found) -> Result<Submitted> {
    if (found.earlier) return *found.earlier;
    if (const auto recent = recent_.find({owner.uid, asked.submit.token}); recent != recent_.end())
      return recent->second;
    return queue(owner, std::move(asked.submit), context.now().wall);
  });
  forget_tokens();
  if (!outcome && outcome.error().code == ErrorCode::permission_denied)
    refusals_.note(*asked.submitter.principal, context.now().steady, "a submission", outcome.error().message);
  if (!outcome) return context.reply_to(asked.submitter, outcome.error());
  journal_.after_logging(owner.uid, [submitter = std::move(asked.submitter),
                                     reply = *outcome](Context& later) { later.reply_to(submitter, reply); });
}

Result<Submitted> Intake::queue(const Account& owner, Submit submit, UnixSeconds now) {
  submit::ClusterFacts facts = facts_;
  facts.id = facts_.id.next();
  facts.owner = owner;
  facts.submitted_at = now;
  const auto compiled = submit::Cluster::compile(std::move(facts), std::move(submit.description));
  if (!compiled) return fail(compiled.error());
  const SharedCluster& cluster = *compiled;
  if (auto checked = submit::check_admissible(*cluster); !checked) return fail(checked.error());

  if (auto checked = charging_.check(*cluster); !checked) return fail(checked.error());
  facts_.id = cluster->facts().id;
  const Submitted submitted{facts_.id, cluster->job_count(), journal_.last_event()};
  journal_.record(AddCluster{cluster, submit.token, submitted.events_after});
  materializer_.submit(cluster, now);
  log::debug("{} submitted {} jobs as cluster {}", owner.name, submitted.job_count, submitted.cluster.value);
  if (!submit.token.empty()) {
    const Token token{owner.uid, std::move(submit.token)};
    recent_[token] = submitted;
    journal_.after_commit([this, token](Context&) {
      waiting_.emplace_back(token);
      forget_tokens();
    });
  }
  return submitted;
}

void Intake::forget_tokens() {
  for (; !waiting_.empty() && std::holds_alternative<Token>(waiting_.front()); waiting_.pop_front()) {
    recent_.erase(std::get<Token>(waiting_.front()));
  }
}

std::size_t Intake::staged_by(std::uint32_t uid) const {
  std::size_t bytes = 0;
  for (const auto& [link, staged] : staged_) bytes += staged.uid == uid ? staged.bytes : 0;
  return bytes;
}

StageSubmission Intake::take_staged(LinkId link) {
  auto staged = staged_.extract(link);
  if (!staged) return {};
  staged_bytes_ -= staged.mapped().bytes;
  return std::move(staged.mapped().parts);
}

}  // namespace kettle::scheduling
