#pragma once

#include "tests/simulation/faults/audit.hpp"

namespace kettle::simulation {

/// People who submit jobs, meddle with their own, and try to meddle with others'. They tell the audit what
/// they are told.
class Users {
 public:
  Users(Pool& pool, Audit& audit, Record& record);

  /// Chooses what they do within this time.
  void plan(Duration storm);
  /// It is sent again until it is acknowledged.
  void submit(SimulatedNode& node, const Submit& request, const std::string& user);
  /// An administrator lets every job go on that is held or suspended.
  void release_all();
  /// Whether every request has been answered, and every job has left the queue.
  [[nodiscard]] bool are_done() const;

 private:
  struct Cluster {
    SimulatedNode* node = nullptr;
    std::string owner;
    JobRange jobs;
  };

  void submit_some();
  void meddle();
  void remove(const Cluster& cluster);
  void trespass(const Cluster& cluster);
  /// `then` is given null if the node could not answer.
  void act(SimulatedNode& node, const ActOnJobs& request, const std::string& user,
           std::function<void(const ActionPage*)> then);

  Pool& pool_;
  Timeline& chance_ = pool_.timeline;
  Audit& audit_;
  Record& record_;
  std::vector<SimulatedNode*> submit_hosts_;
  /// The commands that make the kinds of job which this seed uses.
  std::vector<std::vector<SubmitCommand>> kinds_;
  std::vector<Cluster> clusters_;
  int open_requests_ = 0;
};

}  // namespace kettle::simulation
