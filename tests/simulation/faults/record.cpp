#include "tests/simulation/faults/record.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kettle::simulation {
namespace {

/// Enough to dial the manager again, find the scheduler, and renew a lease.
constexpr Duration recovery_time = std::chrono::seconds(15);

}  // namespace

void Record::count(std::string_view what) {
  const auto found = tally_.find(what);
  ++(found != tally_.end() ? found->second : tally_[std::string(what)]);
}

void Record::outage(const std::string& host, Duration time) {
  const Instant now = timeline_.now().steady;
  outages_.push_back({host, now, now + time + recovery_time});
}

void Record::downfall(const std::string& host, Duration time) {
  fallen_until_[host] = std::max(fallen_until_[host], timeline_.now().steady + time);
}

void Record::say(std::string_view host, std::string_view what) const {
  if (!is_shown_) return;
  const std::chrono::duration<double> time = timeline_.now().steady.time_since_epoch();
  fmt::print(stderr, "{:.6f} {}: {}\n", time.count(), host, what);
}

bool Record::has_fallen(const std::string& host, Instant since) const {
  const auto found = fallen_until_.find(host);
  return found != fallen_until_.end() && found->second >= since;
}

Duration Record::longest_outage(const std::vector<std::string>& hosts, Instant since) const {
  Duration longest{};
  Instant from;
  Instant until;
  for (const Outage& outage : outages_) {
    if (std::ranges::count(hosts, outage.host) == 0) continue;
    if (outage.from > until) from = outage.from;
    until = std::max(until, outage.until);
    if (until >= since) longest = std::max(longest, std::min(until, timeline_.now().steady) - from);
  }
  return longest;
}

}  // namespace kettle::simulation
