#pragma once

#include "tests/simulation/faults/record.hpp"
#include "tests/simulation/pool.hpp"

namespace kettle::simulation {

/// Breaks a pool's nodes, links, clocks and disks, and mends each after a while.
class Mischief {
 public:
  Mischief(Pool& pool, Record& record, Duration lease) : pool_(pool), record_(record), lease_(lease) {}

  /// Chooses faults that begin within this time.
  void plan(Duration storm);
  /// Some faults lie in wait for a kind of letter, since the worst moments are too short to be hit by chance.
  void witness(SimulatedNode& node, const Letter& letter);
  /// No other fault begins. Returns the true time by which all are mended.
  Instant relent();

 private:
  struct Fault {
    const char* name;
    /// Returns whether the node was in a state for it.
    bool (Mischief::*inflict)(SimulatedNode& node, Duration time);
  };

  struct Ambush {
    const std::type_info* letter = nullptr;
    std::uint64_t lets_pass = 0;
  };

  void strike(SimulatedNode& node);
  /// A node has at most one of the faults that stop it.
  bool occupy(const SimulatedNode& node, Duration time);
  void restart_after(SimulatedNode& node, Duration time);

  bool kill(SimulatedNode& node, Duration time);
  bool cut_power(SimulatedNode& node, Duration time);
  bool stop(SimulatedNode& node, Duration time);
  bool freeze(SimulatedNode& node, Duration time);
  bool suspend(SimulatedNode& node, Duration time);
  bool isolate(SimulatedNode& node, Duration time);
  bool part_from_one(SimulatedNode& node, Duration time);
  bool mute(SimulatedNode& node, Duration time);
  bool sever_link(SimulatedNode& node, Duration time);
  bool slow_down(SimulatedNode& node, Duration time);
  bool stall_store(SimulatedNode& node, Duration time);
  bool fill_disk(SimulatedNode& node, Duration time);
  bool stall_actors(SimulatedNode& node, Duration time);
  bool set_wall_clock(SimulatedNode& node, Duration time);
  bool fill_scratch(SimulatedNode& node, Duration time);
  bool drain(SimulatedNode& node, Duration time);
  bool change_lease(SimulatedNode& node, Duration time);

  Pool& pool_;
  Timeline& chance_ = pool_.timeline;
  Record& record_;
  Duration lease_;
  /// Those that this seed uses.
  std::vector<Fault> faults_;
  std::vector<Ambush> ambushes_;
  std::map<std::string, Instant> occupied_until_;
  /// What to do when a node that is stopping has stopped.
  std::map<std::string, std::function<void()>> on_stopped_;
  Instant mended_by_;
  /// The bounds from which this seed draws how long a fault lasts.
  std::vector<Duration> longest_times_;
  bool has_relented_ = false;
};

}  // namespace kettle::simulation
