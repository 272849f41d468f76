// Seeded runs with crashes, partitions and users who meddle. The fakes check every step.
// KETTLE_SIMULATION_SEEDS=FIRST-LAST runs other seeds, and KETTLE_SIMULATION_LOG=1 shows the nodes' log.

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

#include "tests/simulation/pool.hpp"

namespace kettle::simulation {
namespace {

using namespace std::chrono_literals;

class Ordeal {
 public:
  explicit Ordeal(std::uint64_t seed) : pool_(seed) {
    if (chance_.below(2) == 0) {
      submit_host_ = &pool_.add("head", Roles::manager | Roles::submit | Roles::execute, 2);
    } else {
      pool_.add("manager", Roles::manager | Roles::execute, 1);
      submit_host_ = &pool_.add("submit", Roles::submit);
    }
    pool_.add("ash", Roles::execute, 2);
    pool_.add("birch", Roles::execute, 3);
  }

  void run() {
    for (int step = 0; step < 25; ++step) {
      if (chance_.below(3) == 0) chance_.after(chance_.up_to(50ms), [this] { break_something(); });
      chance_.below(2) == 0 ? submit() : meddle();
      chance_.run_for(chance_.up_to(chance_.below(4) == 0 ? 20s : 100ms));
    }
    chance_.run_for(2min);
    ASSERT_TRUE(pool_.call(*submit_host_, ActOnJobs{{}, ReleaseJobs{}}, "root"));
    ASSERT_TRUE(pool_.call(*submit_host_, ActOnJobs{{}, ContinueJobs{}}, "root"));
    ASSERT_TRUE(chance_.run_until([&] { return submit_host_->durable.queue.empty(); }, 2h))
        << "jobs are stuck";
    chance_.run_for(1min);
    check_outcome();
  }

 private:
  void submit() {
    const Duration each = chance_.up_to(chance_.below(3) == 0 ? 40s : 20ms);
    const std::vector<std::vector<SubmitCommand>> kinds{
        {},
        {},
        {},
        {{"checkpoint_exit_code", "85"}, {"checkpoints", "3"}},
        {{"when_to_transfer_output", "ON_EXIT_OR_EVICT"}},
        {{"stream_output", "true"}},
        {{"max_materialize", "3"}},
        {{"max_idle", "2"}},
        {{"periodic_remove", "JobStatus == 1 && time() - QDate > 90"}}};
    std::vector<SubmitCommand> commands = kinds[chance_.below(kinds.size())];
    commands.push_back({"request_cpus", std::to_string(1 + chance_.below(2))});
    commands.push_back({"priority", std::to_string(chance_.below(2))});
    const Submit request = pool_.sweep(1 + chance_.below(25), each, commands);
    const std::string user = chance_.below(2) == 0 ? "ada" : "bo";
    Result<Submitted> submitted;
    while (!(submitted = pool_.call(*submit_host_, request, user))) {
      ASSERT_EQ(submitted.error().code, ErrorCode::unavailable) << submitted.error().message;
      chance_.run_for(1s);
    }
    acknowledged_.push_back(*submitted);
  }

  void meddle() {
    if (acknowledged_.empty()) return;
    const std::vector<JobAction> actions{HoldJobs{},     ReleaseJobs{},    ReleaseJobs{},
                                         RemoveJobs{},   AddToPriority{1}, SuspendJobs{},
                                         ContinueJobs{}, VacateJobs{},     VacateJobs{true}};
    const JobSelection some{
        {{acknowledged_.back().cluster}}, {}, "ProcId % 3 != " + std::to_string(chance_.below(4))};
    const auto page =
        pool_.call(*submit_host_, ActOnJobs{some, actions[chance_.below(actions.size())]}, "root");
    EXPECT_TRUE(page || page.error().code == ErrorCode::unavailable);
  }

  void break_something() {
    SimulatedNode& node =
        *std::next(pool_.nodes.begin(), static_cast<int>(chance_.below(pool_.nodes.size())));
    const Duration time = chance_.up_to(chance_.below(2) == 0 ? 60s : 1s);
    if (chance_.below(2) == 0) return pool_.network.cut_off(node.host, time);
    if (!node.process) return;
    Pool::crash(node);
    chance_.after(time + 1us, [this, &node] { pool_.start(node); });
  }

  void check_outcome() {
    const Durable& durable = submit_host_->durable;
    std::size_t jobs = 0;
    for (const Submitted& submitted : acknowledged_) jobs += submitted.job_count;
    EXPECT_EQ(durable.history.size(), jobs);
    for (const auto& [job, changes] : durable.history) {
      const bool completed =
          classad::integer_of("JobStatus"_attr, changes) == static_cast<int>(JobStatus::completed);
      EXPECT_TRUE(!completed || durable.outputs.contains("/home/out." + to_string(job))) << to_string(job);
    }
    const auto slots =
        pool_.call(*submit_host_, QueryMachines{"Cpus == TotalCpus && PartitionableSlot"}).value().slots;
    EXPECT_EQ(slots.size(), 3U) << "a machine is missing, or still claimed";
    for (const SimulatedNode& node : pool_.nodes) {
      EXPECT_TRUE(node.durable.sandboxes.empty()) << node.host;
      for (const ActorKind kind :
           {ActorKind::job, ActorKind::slot, ActorKind::file_sender, ActorKind::file_receiver}) {
        EXPECT_EQ(node.process->count(kind), 0U)
            << node.host << " keeps an actor of kind " << static_cast<int>(kind);
      }
    }
  }

  Pool pool_;
  Timeline& chance_ = pool_.timeline;
  SimulatedNode* submit_host_ = nullptr;
  std::vector<Submitted> acknowledged_;
};

TEST(Faults, EveryAcknowledgedJobEndsOnceAndNeverRunsTwiceAtATime) {
  const char* given = std::getenv("KETTLE_SIMULATION_SEEDS");
  const std::string range = given != nullptr ? given : "1-20";
  const std::uint64_t last = std::stoull(range.substr(range.find('-') + 1));
  for (std::uint64_t seed = std::stoull(range); seed <= last && !HasFailure(); ++seed) {
    SCOPED_TRACE("KETTLE_SIMULATION_SEEDS=" + std::to_string(seed));
    EXPECT_NO_THROW(Ordeal(seed).run());
  }
}

}  // namespace
}  // namespace kettle::simulation
