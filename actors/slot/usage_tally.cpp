#include "actors/slot/usage_tally.hpp"

#include <algorithm>

namespace kettle {
namespace {

/// Reports come after about 1, 3, 9... seconds, and at last this far apart.
constexpr double shortest_gap_seconds = 1;
constexpr double longest_gap_seconds = 300;

/// A policy may be waiting for it. Growth by a tenth at a time cannot come often.
bool has_grown(std::uint64_t reported_kib, std::uint64_t kib) {
  constexpr std::uint64_t least_kib = 8 << 10;
  return kib > reported_kib + std::max(reported_kib / 10, least_kib);
}

Usage sum(const Usage& first, const Usage& second) {
  return {first.wall_seconds + second.wall_seconds, first.user_seconds + second.user_seconds,
          first.system_seconds + second.system_seconds,
          std::max(first.peak_memory_kib, second.peak_memory_kib)};
}

Observed sum(const std::optional<Observed>& first, const Observed& second) {
  if (!first) return second;
  Observed total = first->watched_seconds > second.watched_seconds ? *first : second;
  total.watched_seconds = first->watched_seconds + second.watched_seconds;
  total.suspended_seconds = first->suspended_seconds + second.suspended_seconds;
  total.cpu_wait_seconds = first->cpu_wait_seconds + second.cpu_wait_seconds;
  total.throttled_seconds = first->throttled_seconds + second.throttled_seconds;
  total.peak_disk_kib = std::max(first->peak_disk_kib, second.peak_disk_kib);
  total.peak_threads = std::max(first->peak_threads, second.peak_threads);
  return total;
}

}  // namespace

void UsageTally::take(const ProcessSampled& sampled) {
  total_ = {sum(ended_.usage, sampled.usage), sum(ended_.seen, sampled.seen)};
}

void UsageTally::take(const ProcessEnded& ended) {
  // A keeper that was killed leaves its last sample as the best there is.
  const Usage sampled = total_.usage;
  Usage& usage = total_.usage = sum(ended_.usage, ended.usage);
  if (ended.cause == EndCause::keeper_lost) {
    usage = {usage.wall_seconds, sampled.user_seconds, sampled.system_seconds, sampled.peak_memory_kib};
  }
  if (ended.was_sampled) total_.seen = sum(ended_.seen, ended.seen);
  ended_ = total_;
}

bool UsageTally::take_due_report() {
  const double gap = usage().wall_seconds - reported_.wall_seconds;
  if (!seen() || gap < shortest_gap_seconds) return false;
  if (gap < std::min(2 * reported_.wall_seconds, longest_gap_seconds) &&
      !has_grown(reported_.peak_memory_kib, usage().peak_memory_kib) &&
      !has_grown(reported_disk_kib_, seen()->peak_disk_kib))
    return false;
  reported_ = usage();
  reported_disk_kib_ = seen()->peak_disk_kib;
  return true;
}

}  // namespace kettle
