#include "runtime/store/store.hpp"

#include "runtime/log.hpp"
#include "runtime/store/records.hpp"

namespace kettle {
namespace {

/// For subscribers that fall behind.
constexpr std::uint64_t logged_events_kept = 200'000;
constexpr auto retry_interval = std::chrono::milliseconds(500);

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

void write_change(Database& database, const RetireJobs& change) {
  take_from_queue(database, change.jobs);
  if (!change.into_history) return;
  database.run("INSERT INTO history (cluster, first_proc, last_proc, changes) VALUES (?, ?, ?, ?)",
               change.jobs.cluster.value, change.jobs.first, change.jobs.last, to_blob(change.changes));
}

void write_change(Database& database, const AddEvent& change) {
  database.run("INSERT INTO events (number, cluster, event) VALUES (?, ?, ?)", change.event.number.value,
               change.event.jobs.cluster.value,
               change.for_logs ? to_blob(change.event) : to_blob(StoredEvent{change.event, false}));
}

void write_change(Database& database, const MarkLogged& change) {
  const std::uint64_t through = change.through.value;
  const std::uint64_t dropped = through - std::min(through, logged_events_kept);
  database.run(
      "UPDATE progress SET logged_through = max(logged_through, ?), dropped_through = max(dropped_through, "
      "?)",
      through, dropped);
  database.run("DELETE FROM events WHERE number <= ?", dropped);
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

}  // namespace

void Store::handle(Context& context, Commit commit) {
  waiting_.push_back({context.origin(), std::move(commit)});
  if (!disk_refuses_) context.wake_soon();
}

void Store::wake(Context& context) {
  if (waiting_.empty()) return;
  if (const auto committed = commit_waiting(); !committed) {
    if (!std::exchange(disk_refuses_, true)) {
      log::error("{}; nothing is acknowledged until the store can be written", committed.error().message);
    }
    context.wake_at(context.now().steady + retry_interval);
    return;
  }
  if (std::exchange(disk_refuses_, false)) log::info("the store can be written again");
  for (const Waiting& waiting : waiting_) context.reply_to(waiting.requester, Committed{});
  waiting_.clear();
}

Result<> Store::commit_waiting() {
  return guarded(database_.file(), [this]() -> Result<> {
    Transaction transaction(database_, Database::Access::write);
    for (const Waiting& waiting : waiting_) {
      for (const Change& change : waiting.commit.changes) {
        std::visit([this](const auto& held) { write_change(database_, held); }, change);
      }
    }
    transaction.commit();
    return {};
  });
}

}  // namespace kettle
