#include "runtime/store/store.hpp"

#include <algorithm>

#include "runtime/log.hpp"
#include "runtime/store/pruning.hpp"
#include "runtime/store/records.hpp"
#include "runtime/store/trouble.hpp"

namespace kettle {
namespace {

/// For subscribers that fall behind.
constexpr std::uint64_t logged_events_kept = 200'000;
constexpr auto retry_interval = std::chrono::milliseconds(500);
constexpr auto pruning_retry_interval = std::chrono::minutes(1);
/// Commits have the disk to themselves in between.
constexpr auto pause_between_steps = std::chrono::milliseconds(20);
/// A timer cannot be set for just any time.
constexpr std::chrono::seconds longest_sleep = std::chrono::days(365);

/// The first row of the queue that ends at or after `job`, in its cluster.
std::optional<JobRange> row_from(Database& database, JobId job) {
  Rows row = database.query(
      "SELECT cluster, first_proc, last_proc FROM queue WHERE cluster = ? AND last_proc >= ? "
      "ORDER BY last_proc LIMIT 1",
      job.cluster.value, job.proc);
  return row.next() ? std::optional(range_at(row, 0)) : std::nullopt;
}

/// Rows are keyed by their last proc, so taking jobs off the front of one leaves it where it is.
void take_from_queue(Database& database, JobRange jobs) {
  const std::uint32_t cluster = jobs.cluster.value;
  while (const auto row = row_from(database, jobs.front())) {
    if (row->first > jobs.last) return;
    if (row->first < jobs.first) {
      database.run(
          "INSERT INTO queue (cluster, last_proc, first_proc, state) "
          "SELECT cluster, ?, first_proc, state FROM queue WHERE cluster = ? AND last_proc = ?",
          jobs.first - 1, cluster, row->last);
    }
    if (row->last > jobs.last) {
      database.run("UPDATE queue SET first_proc = ? WHERE cluster = ? AND last_proc = ?", jobs.last + 1,
                   cluster, row->last);
    } else {
      database.run("DELETE FROM queue WHERE cluster = ? AND last_proc = ?", cluster, row->last);
    }
    if (row->last >= jobs.last) return;
  }
}

void write_change(Database& database, const AddCluster& change) {
  const submit::ClusterFacts& facts = change.cluster->facts();
  save_cluster(database, *change.cluster);
  database.run("UPDATE progress SET last_cluster = max(last_cluster, ?)", facts.id.value);
  if (change.token.empty()) return;
  database.run(
      "INSERT OR IGNORE INTO tokens (owner_uid, token, cluster, job_count, events_after) "
      "VALUES (?, ?, ?, ?, ?)",
      facts.owner.uid, change.token, facts.id.value, change.cluster->job_count(), change.events_after.value);
}

void write_change(Database& database, const PutJobs& change) {
  take_from_queue(database, change.jobs);
  database.run("INSERT INTO queue (cluster, first_proc, last_proc, state) VALUES (?, ?, ?, ?)",
               change.jobs.cluster.value, change.jobs.first, change.jobs.last, to_blob(change.state));
}

void retire(Database& database, const RetireJobs& change, UnixSeconds now) {
  const ClusterId cluster = change.jobs.cluster;
  take_from_queue(database, change.jobs);
  if (!row_from(database, {cluster, 0}))
    database.run("INSERT OR REPLACE INTO ended (cluster, ended_at) VALUES (?, ?)", cluster.value, now);
  if (!change.into_history) return;
  database.run(
      "INSERT INTO history (cluster, first_proc, last_proc, changes, left_at) VALUES (?, ?, ?, ?, ?)",
      cluster.value, change.jobs.first, change.jobs.last, to_blob(change.changes), now);
}

void write_change(Database& database, const AddEvent& change) {
  database.run("INSERT INTO events (number, cluster, event) VALUES (?, ?, ?)", change.event.number.value,
               change.event.jobs.cluster.value,
               change.for_logs ? to_blob(change.event) : to_blob(StoredEvent{change.event, false}));
}

void write_change(Database& database, const MarkLogged& change) {
  const std::uint64_t through = change.through.value;
  database.run("UPDATE progress SET logged_through = max(logged_through, ?)", through);
  drop_events(database, through - std::min(through, logged_events_kept));
}

void write_change(Database& database, const Invitation& invitation) {
  database.run("INSERT OR REPLACE INTO invitations (secret_hash, invitation) VALUES (?, ?)",
               invitation.secret_hash, to_blob(invitation));
}

void write_change(Database& database, const Member& member) {
  database.run("INSERT OR REPLACE INTO members (fingerprint, member) VALUES (?, ?)", member.fingerprint.value,
               to_blob(member));
}

void write_change(Database& database, const Membership& membership) {
  database.run("INSERT OR REPLACE INTO membership (only, membership) VALUES (1, ?)", to_blob(membership));
}

void write_change(Database& database, const StoredUsage& usage) {
  database.run("INSERT OR REPLACE INTO usage (name, is_group, usage) VALUES (?, ?, ?)", usage.name,
               std::int64_t{usage.is_group}, to_blob(usage));
}

void write_change(Database& database, const ForgetUsage& change) {
  database.run("DELETE FROM usage WHERE name = ? AND is_group = ?", change.name,
               std::int64_t{change.is_group});
}

void write_change(Database& database, const ForgetInvitation& change) {
  database.run("DELETE FROM invitations WHERE secret_hash = ?", change.secret_hash);
}

void write_change(Database& database, const ForgetMember& change) {
  database.run("DELETE FROM members WHERE fingerprint = ?", change.fingerprint.value);
}

}  // namespace

void Store::handle(Context& context, Commit commit) {
  waiting_.push_back({context.origin(), std::move(commit)});
  if (!retry_at_) context.wake_soon();
}

void Store::handle(Context& context, const ReconfigureStore& settings) {
  keep_history_ = settings.keep_history;
  prune_at_.reset();
  if (!keep_history_) return;
  prune_at_ = context.now().steady;
  context.wake_soon();
}

void Store::wake(Context& context) {
  const Instant now = context.now().steady;
  if (!waiting_.empty() && retry_at_.value_or(now) <= now) commit(context);
  if (prune_at_ && *prune_at_ <= now) prune(context);
  if (retry_at_) context.wake_at(*retry_at_);
  if (prune_at_) context.wake_at(*prune_at_);
}

void Store::commit(Context& context) {
  if (const auto written = write_waiting(context.now().wall); !written) {
    if (!retry_at_) {
      log::error("{}; nothing is acknowledged until the store can be written", written.error().message);
      announce(context, {written.error().message});
    }
    retry_at_ = context.now().steady + retry_interval;
    return;
  }
  if (std::exchange(retry_at_, std::nullopt)) {
    log::info("the store can be written again");
    announce(context, {});
  }
  for (const Waiting& waiting : waiting_) context.reply_to(waiting.requester, Committed{});
  waiting_.clear();
  if (keep_history_) prune_within(context, *keep_history_);
}

Result<> Store::write_waiting(UnixSeconds now) {
  return guarded(database_.file(), [&]() -> Result<> {
    Transaction transaction(database_, Database::Access::write);
    const Overloaded write{[&](const RetireJobs& retired) { retire(database_, retired, now); },
                           [&](const auto& other) { write_change(database_, other); }};
    for (const Waiting& waiting : waiting_) {
      for (const Change& change : waiting.commit.changes) std::visit(write, change);
    }
    transaction.commit();
    return {};
  });
}

/// It has a transaction of its own, so that its failure keeps nothing from being acknowledged.
void Store::prune(Context& context) {
  prune_at_.reset();
  const UnixSeconds now = context.now().wall;
  const auto due = guarded(database_.file(), [&]() -> Result<std::optional<UnixSeconds>> {
    Transaction transaction(database_, Database::Access::write);
    const auto next =
        prune_some(database_, now, std::chrono::ceil<std::chrono::seconds>(*keep_history_).count());
    transaction.commit();
    return next;
  });
  if (!due) {
    log::warning("cannot drop old history: {}", due.error().message);
    prune_within(context, pruning_retry_interval);
  } else if (*due) {
    prune_within(context, std::min(std::chrono::seconds(**due - now), longest_sleep));
  }
}

void Store::prune_within(const Context& context, Duration delay) {
  const Instant time = context.now().steady + std::clamp<Duration>(delay, pause_between_steps, longest_sleep);
  prune_at_ = std::min(prune_at_.value_or(time), time);
}

}  // namespace kettle
