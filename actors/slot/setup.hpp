#pragma once

#include <memory>

#include "actors/slot/toolset.hpp"
#include "config/machine_config.hpp"
#include "messages/job.hpp"
#include "messages/slot.hpp"

namespace kettle {

/// What is the same for every slot of a machine.
struct SlotPolicy {
  NodeName machine;
  std::filesystem::path sandboxes;
  std::string file_system_domain;
  /// The user who runs the node.
  Account node_account;
  std::uint32_t first_slot_uid = 0;
  Duration max_vacate_time{};
  Toolset tools;
  Confinement confinement;
  MachinePolicy rules;
};

struct SlotSetup {
  std::shared_ptr<const SlotPolicy> policy;
  ClaimId claim;
  NodeName scheduler;
  /// From 1, and reused once the slot has closed.
  std::uint32_t number = 0;
  LinkId control;
  LinkId transfers;
  classad::Ad ad;
  /// The partitionable slot as the claim found it. Each job must still match that, in present conditions.
  classad::Ad matched_against;
  Duration lease{};
  Instant lease_ends;
  Conditions conditions;
};

/// An attempt, and the job actor that sent it.
struct Assignment {
  RunAttempt order;
  Proxy<JobProtocol> job;
};

}  // namespace kettle
