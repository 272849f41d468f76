#include "actors/scheduler/scheduler.hpp"

#include "actors/scheduler/queries.hpp"
#include "actors/transfer/queue_protocol.hpp"
#include "messages/machine.hpp"
#include "messages/node.hpp"
#include "runtime/link/protocol.hpp"
#include "runtime/log.hpp"

namespace kettle {
namespace {

constexpr Proxy<ArchiveProtocol> archive;
constexpr std::chrono::milliseconds longest_event_wait = std::chrono::minutes(1);

template <class Reply>
void answer(Context& context, const Origin& asker, Result<Reply> reply) {
  reply ? context.reply_to(asker, std::move(*reply)) : context.reply_to(asker, std::move(reply.error()));
}

/// No lease that was granted until now outlasts this, allowing for clocks that run apart and for the kill.
Instant when_lease_ends(const Context& context, Duration lease) {
  return context.now().steady + lease + lease / 20 + std::chrono::seconds(1);
}

}  // namespace

Scheduler::Scheduler(SchedulerSetup setup)
    : node_(setup.node),
      registration_(std::move(setup.registration)),
      lease_(setup.lease),
      recovered_(std::move(setup.recovered)),
      spool_(std::make_shared<const Spool>(std::move(setup.spool))),
      charging_(spool_->account.uid),
      journal_(recovered_.last_event),
      materializer_(queue_, journal_),
      lifecycle_(queue_, journal_, materializer_, *spool_),
      dispatcher_(queue_, lifecycle_, journal_, setup.file_system_domain, lease_, spool_),
      claimer_(queue_, dispatcher_, workers_, lease_),
      actions_(queue_, lifecycle_, materializer_, dispatcher_),
      policy_(queue_, lifecycle_, dispatcher_),
      chirps_(queue_, lifecycle_, journal_, dispatcher_),
      intake_(materializer_, journal_, charging_,
              {recovered_.last_cluster, {}, node_, 0, setup.file_system_domain, setup.arch, setup.opsys}),
      explainer_(queue_, materializer_, workers_, claimer_) {}

void Scheduler::start(Context& context) {
  RecoveredQueue recovered = std::exchange(recovered_, {});
  journal_.replay(context, std::move(recovered.unlogged));
  for (auto& [cluster, ranges] : recovered.clusters) {
    for (auto& [jobs, state] : ranges) {
      if (state.unmaterialized) {
        materializer_.recover(cluster, jobs, std::move(state));
        continue;
      }
      queue_.put(cluster, jobs, state);
      if (state.attempt_on)
        workers_.await(*state.attempt_on, queue_.find(jobs.front()).value(),
                       when_lease_ends(context, std::chrono::milliseconds(state.lease_ms)));
    }
  }
  write_off(context, workers_.stop_awaiting(node_), "its node was restarted");
  context.wake_soon();
}

void Scheduler::wake(Context& context) {
  write_off(context, workers_.give_up(context), "contact with its machine was lost");
  const bool serving = stage_ == Stage::serving;
  if (serving) {
    materializer_.top_up_touched(context.now().wall);
    policy_.wake(context);
  }
  classify(context);
  dispatcher_.refill(context);
  claimer_.wake(context);
  finish_stopping();
  journal_.flush(context);
  answer_subscribers(context);
  if (serving && (queue_.has_changed() || materializer_.has_touched())) context.wake_soon();
}

void Scheduler::classify(Context& context) {
  if (!claimer_.is_registered()) return;
  if (const auto unfit = queue_.classify_some(charging_)) {
    lifecycle_.hold(unfit->first, {HoldCode::unspecified, 0, unfit->second.message}, context.now().wall);
  }
  if (queue_.has_unclassified()) context.wake_soon();
}

void Scheduler::take(Context& context, const QueryJobs& query) const {
  answer(context, context.origin(),
         scheduling::list_jobs(queue_, query, context.principal(), context.now().wall));
}

void Scheduler::take(Context& context, const SummarizeJobs& query) const {
  auto page =
      scheduling::summarize_jobs(queue_, materializer_, query, context.principal(), context.now().wall);
  if (page) page->scheduler = node_;
  answer(context, context.origin(), std::move(page));
}

/// It waits for the commit, or a job that has just left the queue would be nowhere.
void Scheduler::take(Context& context, QueryHistory query) {
  journal_.after_commit([asker = context.origin(), query = std::move(query)](Context& later) {
    later.forward(archive, asker, query);
  });
}

void Scheduler::take(Context& context, const ActOnJobs& request) {
  journal_.after_logging([asker = context.origin(), page = actions_.act(context, request)](Context& later) {
    answer(later, asker, page);
  });
}

void Scheduler::take(Context& context, TailJob tail) {
  const auto job = queue_.find(tail.job);
  const auto refuse = [&](ErrorCode code, std::string_view why) {
    context.reply(Error{code, fmt::format("job {} {}", to_string(tail.job), why)});
  };
  if (!job) return refuse(ErrorCode::not_found, "is not in the queue");
  if (!scheduling::may_act_on(context.principal(), *job->cluster)) {
    return refuse(ErrorCode::permission_denied, "is someone else's");
  }
  dispatcher_.tail(context, tail);
}

void Scheduler::take(Context& context, ReadEvents request) {
  const auto wait = std::min(std::chrono::milliseconds(request.wait_ms), longest_event_wait);
  subscribers_.push_back({context.origin(), request, context.now().steady + wait});
}

void Scheduler::take(Context& context, const ExplainJobs& request) const {
  auto explained = explainer_.explain(context, request);
  if (explained) explained->scheduler = node_;
  answer(context, context.origin(), std::move(explained));
}

void Scheduler::take(Context& context, ExplainTransfers request) {
  context.forward(Proxy<TransferQueueProtocol>{}, context.origin(), request);
}

void Scheduler::answer_subscribers(Context& context) {
  std::erase_if(subscribers_, [&](const Subscriber& subscriber) {
    const bool due =
        subscriber.request.after < journal_.committed_event() || subscriber.deadline <= context.now().steady;
    due ? context.forward(archive, subscriber.asker, subscriber.request)
        : context.wake_at(subscriber.deadline);
    return due;
  });
}

void Scheduler::take(Context& context, const AttachMachine& attach) {
  using Kind = scheduling::Workers::Attachment::Kind;
  const NodeName& machine = context.sender_node(node_);
  const LinkId link = context.origin().sender.link;
  const auto [kind, superseded] = workers_.attach(machine, link, attach);
  if (kind == Kind::stale) return context.send(Proxy<GatewayProtocol>{}, CloseLink{link});
  if (kind == Kind::new_session) {
    write_off(context, workers_.stop_awaiting(machine),
              "its machine or its submit host was restarted or cut off");
    // Links that are still open may lead to a copy of the machine's home, for which this one cannot vouch.
    for (const LinkId old : superseded) context.send(Proxy<GatewayProtocol>{}, CloseLink{old});
    lose(context, machine);
  }
  claimer_.machine_attached(context, machine);
}

void Scheduler::take(Context& context, ClaimGranted granted) {
  if (is_from_attached_machine(context))
    claimer_.handle(context, context.sender_node(node_), std::move(granted));
}

void Scheduler::take(Context& context, const ClaimRefused& refused) {
  if (is_from_attached_machine(context)) claimer_.handle(context.sender_node(node_), refused);
}

void Scheduler::take(Context& context, RenewLease renew) const {
  if (is_from_attached_machine(context)) {
    context.send(context.origin().as<MachineProtocol>(), LeaseRenewed{renew.asked_at});
  }
}

bool Scheduler::is_from_attached_machine(const Context& context) const {
  const auto links = workers_.links_of(context.sender_node(node_));
  return links && links->control == context.origin().sender.link;
}

void Scheduler::take(Context& context, LinkClosed closed) {
  intake_.link_closed(closed.link);
  claimer_.link_closed(closed.link);
  std::erase_if(subscribers_,
                [&](const Subscriber& waiting) { return waiting.asker.sender.link == closed.link; });
  const auto detached = workers_.detach(closed.link);
  if (!detached) return;
  const auto& [machine, other_link] = *detached;
  if (other_link) context.send(Proxy<GatewayProtocol>{}, CloseLink{*other_link});
  lose(context, machine);
}

void Scheduler::lose(Context& context, const NodeName& machine) {
  claimer_.machine_lost(machine);
  for (const JobId job : dispatcher_.lose(context, machine)) {
    workers_.await(machine, queue_.find(job).value(), when_lease_ends(context, lease_));
  }
}

void Scheduler::write_off(const Context& context, const std::vector<JobId>& jobs, const std::string& reason) {
  for (const JobId job : jobs) lifecycle_.write_off(queue_.find(job).value(), reason, context.now().wall);
}

void Scheduler::take(Context& context, const Error& error) {
  if (context.origin().sender.kind == ActorKind::archive) intake_.token_looked_up(context, fail(error));
}

void Scheduler::take(Context& context, StopRole /*stop*/) {
  stage_ = Stage::stopping;
  claimer_.stop(context, registration_);
  dispatcher_.retire_all(context);
}

/// Jobs on other machines are not waited for: they end when their links close.
void Scheduler::finish_stopping() {
  if (stage_ != Stage::stopping || dispatcher_.has_claims_on(node_) || !journal_.is_settled()) return;
  stage_ = Stage::stopped;
  journal_.mark_all_logged();
  journal_.after_commit([](Context& later) { later.send(Proxy<NodeProtocol>{}, RoleStopped{}); });
}

}  // namespace kettle
