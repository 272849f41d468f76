#include "tests/simulation/fakes.hpp"

#include <gtest/gtest.h>

namespace kettle::simulation {
namespace {

using namespace std::chrono_literals;

template <class Visit>
void for_each_job(JobRange range, Visit visit) {
  for (Proc proc = range.first; proc <= range.last; ++proc) visit(JobId{range.cluster, proc});
}

}  // namespace

void Durable::apply(const Change& change) {
  std::visit(
      Overloaded{
          [&](const AddCluster& add) { EXPECT_TRUE(clusters.emplace(add.cluster->facts().id, add).second); },
          [&](const PutJobs& put) {
            for_each_job(put.jobs, [&](JobId job) {
              EXPECT_FALSE(history.contains(job)) << to_string(job) << " came back from the history";
              queue[job] = put.state;
            });
          },
          [&](const RetireJobs& retire) {
            for_each_job(retire.jobs, [&](JobId job) {
              EXPECT_EQ(queue.erase(job), 1U) << to_string(job) << " left the queue twice";
              history[job] = retire.changes;
            });
          },
          [&](const AddEvent& add) {
            EXPECT_EQ(add.event.number.value, events.size() + 1);
            events.push_back(add.event);
          },
          [](const MarkLogged&) {},
          [&](const Invitation& invitation) { pool.invitations.push_back(invitation); },
          [&](const Member& member) { pool.members.push_back(member); },
          [&](const Membership& membership) { pool.membership = membership; },
      },
      change);
}

Recovered Durable::recover() const {
  Recovered recovered = pool;
  if (!clusters.empty()) recovered.queue.last_cluster = clusters.rbegin()->first;
  recovered.queue.last_event = {events.size()};
  std::vector<RecoveredCluster>& queued = recovered.queue.clusters;
  for (const auto& [job, state] : queue) {
    const SharedCluster& cluster = clusters.at(job.cluster).cluster;
    if (queued.empty() || queued.back().cluster != cluster) queued.push_back({cluster});
    queued.back().ranges.push_back({JobRange::of(job), state});
  }
  return recovered;
}

void FakeStore::handle(Context& context, Commit commit) {
  if (waiting_.empty()) context.wake_at(context.now().steady + 1ms + timeline_.up_to(10ms));
  waiting_.emplace_back(context.origin(), std::move(commit));
}

void FakeStore::wake(Context& context) {
  for (const auto& [requester, commit] : std::exchange(waiting_, {})) {
    for (const Change& change : commit.changes) durable_.apply(change);
    context.reply_to(requester, Committed{});
  }
}

void FakeArchive::handle(Context& context, const LookUpToken& request) const {
  TokenLookedUp answer;
  for (const auto& [id, added] : durable.clusters) {
    if (added.token == request.token)
      answer.earlier = Submitted{id, added.cluster->job_count(), added.events_after};
  }
  context.reply(answer);
}

void FakeLogWriter::handle(Context& context, const WriteEvents& write) {
  context.reply(EventsWritten{write.events.back().event.number});
}

void FakeDisk::handle(Context& context, const MakeSandbox& request) {
  EXPECT_TRUE(durable_.sandboxes.insert(request.folder).second);
  context.reply(durable_.scratch_is_full ? SandboxMade{fail(system_error("/scratch", ENOSPC))}
                                         : SandboxMade{});
}

void FakeDisk::handle(Context& context, const RemoveSandbox& request) {
  if (request.folder.native().starts_with("/spool/")) {
    std::erase_if(durable_.spool, [&](const std::filesystem::path& checkpoint) {
      return checkpoint == request.folder || checkpoint.parent_path() == request.folder;
    });
  } else {
    EXPECT_EQ(durable_.sandboxes.erase(request.folder), 1U);
  }
  context.reply(SandboxRemoved{});
}

void FakeDisk::handle(Context& context, const BeginRead& request) {
  std::deque<FilePiece>& pieces = reads_[context.origin().sender];
  for (const FileSource& source : request.plan.sources) {
    if (source.path.native().starts_with("/spool/")) {
      EXPECT_TRUE(durable_.spool.contains(source.path))
          << "the committed checkpoint " << source.path << " is gone";
    }
    pieces.insert(pieces.end(), {{source.name}, {source.name}, {.name = source.name, .digest = Bytes{}}});
  }
  handle(context, ReadChunk{});
}

void FakeDisk::handle(Context& context, ReadChunk /*request*/) {
  std::deque<FilePiece>& pieces = reads_.at(context.origin().sender);
  FileChunk chunk;
  if (!pieces.empty()) {
    chunk.entries.emplace_back(pieces.front());
    pieces.pop_front();
  }
  chunk.last = pieces.empty();
  if (chunk.last) reads_.erase(context.origin().sender);
  context.reply(ChunkRead{chunk});
}

void FakeDisk::handle(Context& context, BeginWrite request) {
  writes_[context.origin().sender] = std::move(request.plan);
}

void FakeDisk::handle(Context& context, const WriteChunk& request) {
  const WritePlan& plan = writes_.at(context.origin().sender);
  for (const auto& entry : request.chunk.entries) {
    for (const Placement& placement : plan.placements) {
      const auto& piece = std::get<FilePiece>(entry);
      if (piece.digest && piece.name == placement.name) durable_.outputs.insert(placement.path);
    }
  }
  if (!request.chunk.last) return context.reply(ChunkWritten{});
  if (plan.makes_folder) durable_.spool.insert(plan.folder);
  writes_.erase(context.origin().sender);
  context.reply(WriteFinished{});
}

void FakeDisk::handle(Context& context, CloseFiles /*request*/) {
  reads_.erase(context.origin().sender);
  writes_.erase(context.origin().sender);
}

void FakeDisk::handle(Context& context, const ReadTail& request) {
  context.reply(TailData{{request.offset.value_or(0) == 0 ? request.path.filename() : ""}});
}

void FakeDisk::handle(Context& context, const WriteAt& request) {
  std::string& text = durable_.streams[request.path];
  text = text.substr(0, request.offset) + request.bytes.data;
  context.reply(WrittenAt{});
}

FakeLauncher::~FakeLauncher() {
  for (const auto& [slot, process] : running_) processes_.running.erase(process.job);
}

void FakeLauncher::handle(Context& context, const Launch& launch) {
  const auto number = [&](std::size_t index) {
    return static_cast<Proc>(std::stoul(launch.spec.arguments.at(index)));
  };
  const JobId job{{number(1)}, number(2)};
  const Instant now = context.now().steady;
  const bool checkpoints = launch.spec.arguments.size() > 5 && processes_.checkpoints[job] < number(5);
  const Running process{job, now, now + std::chrono::milliseconds(number(3)), launch.lease_ends,
                        checkpoints ? 85 : static_cast<std::int32_t>(number(4))};
  EXPECT_TRUE(running_.emplace(context.origin().sender, process).second) << "a slot runs two jobs";
  EXPECT_TRUE(processes_.running.emplace(job, host_).second)
      << "two copies of " << to_string(job) << " run at once";
  processes_.started.push_back(job);
  processes_.on_start(job, host_);
  context.reply(ProcessStarted{});
  wake(context);
}

void FakeLauncher::handle(Context& context, StopProcess stop) {
  const auto found = running_.find(context.origin().sender);
  if (found == running_.end()) return;
  found->second.stopped = true;
  found->second.ends =
      std::min(found->second.ends, context.now().steady + std::min<Duration>(stop.grace, 20ms));
  wake(context);
}

void FakeLauncher::handle(Context& context, PauseProcess pause) {
  const auto found = running_.find(context.origin().sender);
  if (found == running_.end() || found->second.stopped) return;
  Running& process = found->second;
  const Instant now = context.now().steady;
  if (pause.paused && !process.left) process.left = std::exchange(process.ends, Instant::max()) - now;
  if (!pause.paused && process.left) process.ends = now + *std::exchange(process.left, std::nullopt);
  context.reply(ProcessPaused{pause.paused, 1});
  wake(context);
}

void FakeLauncher::handle(Context& context, ExtendLease extension) {
  const auto found = running_.find(context.origin().sender);
  if (found != running_.end()) found->second.lease_ends = extension.lease_ends;
}

void FakeLauncher::handle(Context& context, DismissKeeper /*dismiss*/) {
  EXPECT_FALSE(running_.contains(context.origin().sender)) << "a slot closed while its job ran";
}

void FakeLauncher::wake(Context& context) {
  const Instant now = context.now().steady;
  std::erase_if(running_, [&](const auto& entry) {
    const Running& process = entry.second;
    if (const Instant ends = std::min(process.ends, process.lease_ends); ends > now) {
      context.wake_at(ends);
      return false;
    }
    const EndCause cause = process.stopped       ? EndCause::stopped
                           : process.ends <= now ? EndCause::by_itself
                                                 : EndCause::lease_expired;
    const Usage usage{std::chrono::duration<double>(now - process.began).count()};
    const ExitStatus exit =
        cause == EndCause::by_itself ? ExitStatus(ExitedWith{process.exit_code}) : KilledBy{15};
    if (cause == EndCause::by_itself && process.exit_code == 85) ++processes_.checkpoints[process.job];
    context.reply_to({entry.first}, ProcessEnded{exit, usage, cause});
    processes_.running.erase(process.job);
    return true;
  });
}

}  // namespace kettle::simulation
