#pragma once

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/simulation/pool.hpp"

namespace kettle::simulation {

/// A pool that users compete for. Its first node plays every role, and leases are too long to need renewing.
class SharedPool : public ::testing::Test {
 protected:
  static constexpr Duration day = std::chrono::hours(24);

  void open(std::int64_t cpus) {
    head = &pool.add("head", Roles::manager | Roles::submit | Roles::execute, cpus, "true",
                     [this](NodeSetup& setup) {
                       setup.manager->negotiator.fair_share = config;
                       setup.submit->lease = 30 * day;
                       setup.execute->total.memory_mib = 1024 * setup.execute->total.cpus;
                       setup.execute->policy.rules = rules;
                     });
  }

  void reopen() {
    pool.start(*head);
    ASSERT_TRUE(pool.timeline.run_until([&] { return head->ready; }, std::chrono::seconds(10)));
  }

  ClusterId submit(const std::string& user, std::uint32_t count, Duration each,
                   std::vector<SubmitCommand> more = {}) {
    return pool.call(*head, pool.sweep(count, each, std::move(more)), user).value().cluster;
  }

  void remove(ClusterId cluster) {
    ASSERT_TRUE(pool.call(*head, ActOnJobs{{{{cluster}}}, RemoveJobs{}}, "root"));
  }
  void run_for(Duration time) { pool.timeline.run_for(time); }

  bool starts_within(Duration limit, ClusterId cluster) {
    return pool.timeline.run_until([&] { return pool.processes.running.contains({cluster, 0}); }, limit);
  }

  std::int64_t running(ClusterId cluster) {
    return std::ranges::count(pool.processes.running, cluster,
                              [](const auto& entry) { return entry.first.cluster; });
  }

  std::int64_t starts_of(ClusterId cluster) {
    return std::ranges::count(pool.processes.started, cluster, &JobId::cluster);
  }

  SubmitterUsage usage_of(const std::string& name) {
    const UsagePage page = pool.call(*head, QueryUsage{name}).value();
    return !page.submitters.empty() && page.submitters.front().name == name ? page.submitters.front()
                                                                            : SubmitterUsage{};
  }

  /// The first limit that the negotiator names for a job.
  BindingLimit limit_on(JobId job) {
    const JobsExplained jobs = pool.call(*head, ExplainJobs{{job}}).value();
    const auto reply = pool.call(*head, ExplainClasses{jobs.scheduler, {jobs.jobs.at(0).job_class.value()}});
    return reply.value().classes.at(0).limits.at(0);
  }

  static auto is_limit(std::string_view kind, const std::string& name, double value, double in_use,
                       const std::string& set_at) {
    using ::testing::DoubleNear;
    return ::testing::FieldsAre(std::string(kind), name, DoubleNear(value, 0.1), DoubleNear(in_use, 0.1),
                                set_at, ::testing::Not(::testing::IsEmpty()));
  }

  static classad::Expr expression(std::string_view text) { return classad::parse(text).value(); }

  static GroupConfig group(const std::string& name, double cores, bool accepts_surplus) {
    return {.name = name,
            .quota_cores = cores,
            .accepts_surplus = accepts_surplus,
            .users = {"*"},
            .set_at = name + ":1"};
  }

  FairShareConfig config;
  MachinePolicy rules;
  Pool pool{1};
  SimulatedNode* head = nullptr;
};

}  // namespace kettle::simulation
