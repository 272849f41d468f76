#include "runtime/refusal_log.hpp"

#include "runtime/log.hpp"

namespace kettle {
namespace {

constexpr std::size_t longest_part = 500;

std::string name_of(const Principal& peer) {
  if (!peer.account.name.empty()) return "user " + peer.account.name;
  return peer.node.value.empty() ? peer.host : peer.node.value;
}

}  // namespace

void RefusalLog::note(const Principal& peer, Instant now, std::string_view what, std::string_view why) {
  if (!has_room(peer, now)) return;
  log::warning("refused {} from {}{}{}: {}", what.substr(0, longest_part), name_of(peer),
               peer.host.empty() ? "" : " at ", peer.host, why.substr(0, longest_part));
}

bool RefusalLog::has_room(const Principal& peer, Instant now) {
  if (now >= period_ends_) {
    lines_.clear();
    period_ends_ = now + period;
  }
  std::string name = name_of(peer);
  if (lines_.size() >= most_peers && !lines_.contains(name)) name = "other peers";
  int& lines = lines_[name];
  if (lines > lines_per_period) return false;
  if (++lines <= lines_per_period) return true;
  log::warning("no more refusals of {} are logged for up to a minute", name);
  return false;
}

}  // namespace kettle
