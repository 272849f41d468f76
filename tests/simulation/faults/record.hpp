#pragma once

#include <map>
#include <string>
#include <vector>

#include "tests/simulation/timeline.hpp"

namespace kettle::simulation {

/// How often each thing of note has happened.
using Tally = std::map<std::string, std::uint64_t, std::less<>>;

/// What has befallen a pool, in true time.
class Record {
 public:
  explicit Record(const Timeline& timeline) : timeline_(timeline) {}

  void count(std::string_view what);
  /// From now and for this long, the host may be out of touch or unable to work.
  void outage(const std::string& host, Duration time);
  /// From now and for this long, the host may end its jobs and forget their results.
  void downfall(const std::string& host, Duration time);
  /// With `KETTLE_SIMULATION_LOG`, it prints a line.
  void say(std::string_view host, std::string_view what) const;
  [[nodiscard]] bool is_shown() const { return is_shown_; }

  [[nodiscard]] const Tally& tally() const { return tally_; }
  [[nodiscard]] bool has_fallen(const std::string& host, Instant since) const;
  /// Outages count as one unless the pool had time to recover between them, and that time counts too.
  [[nodiscard]] Duration longest_outage(const std::vector<std::string>& hosts, Instant since) const;

 private:
  struct Outage {
    std::string host;
    Instant from;
    Instant until;
  };

  const Timeline& timeline_;
  bool is_shown_ = std::getenv("KETTLE_SIMULATION_LOG") != nullptr;
  Tally tally_;
  /// In order of their beginnings.
  std::vector<Outage> outages_;
  std::map<std::string, Instant> fallen_until_;
};

}  // namespace kettle::simulation
