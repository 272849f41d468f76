#include "runtime/link/pacing.hpp"

#include <algorithm>

#include "messages/scheduler_requests.hpp"
#include "runtime/link/limits.hpp"

namespace kettle {

using namespace link_limits;

void Pacing::add(LinkId link, const std::string& user) {
  if (links_.contains(link)) return;
  const auto owner = users_.try_emplace(user).first;
  ++owner->second.links;
  links_[link].user = owner;
}

void Pacing::remove(LinkId id) {
  const auto removed = links_.extract(id);
  if (!removed) return;
  const Link& link = removed.mapped();
  leave_queue(id, link);
  link.user->second.bytes -= link.bytes;
  --link.user->second.links;
  forget_if_idle(link.user);
}

bool Pacing::may_ask(LinkId id) {
  const Link* link = find(id);
  if (link == nullptr) return true;
  if (link->open.size() >= max_open_requests || link->unsent > max_unsent_to_ask) return false;
  auto& [name, user] = *link->user;
  const std::pair place{link->asked, id};
  if (user.load < max_user_load && (user.queue.empty() || place <= *user.queue.begin())) return true;
  if (link->unread > 0) {
    user.queue.insert(place);
    queueing_.insert(name);
  }
  return false;
}

void Pacing::asked(LinkId id, const Frame& request, std::size_t bytes, Instant now) {
  Link* link = find(id);
  if (link == nullptr) return;
  leave_queue(id, *link);
  ++link->asked;
  const auto* events = std::any_cast<ReadEvents>(&request.message);
  const bool awaits_events = events != nullptr && events->wait_ms > 0;
  const bool is_free = awaits_events && link->open.empty();
  link->open.push_back({request.header.request, bytes, now, awaits_events});
  recount(*link);
  if (is_free) return;
  const bool is_submission = request.message.type() == typeid(Submit);
  const std::size_t load = is_submission && bytes <= read_bytes ? small_submission_load : request_load;
  link->user->second.load += load;
  turns_.emplace(std::pair(id, request.header.request), Turn{link->user, load, now + turn_time});
}

void Pacing::answered(LinkId id, RequestId request) {
  if (const auto turn = turns_.find({id, request}); turn != turns_.end()) end(turn);
  Link* link = find(id);
  if (link == nullptr) return;
  const auto open = std::ranges::find(link->open, request, &Request::id);
  if (open != link->open.end()) link->open.erase(open);
  recount(*link);
}

void Pacing::set_unread(LinkId id, std::size_t bytes) {
  if (Link* link = find(id)) {
    link->unread = bytes;
    recount(*link);
  }
}

void Pacing::set_unsent(LinkId id, std::size_t bytes) {
  if (Link* link = find(id)) {
    link->unsent = bytes;
    recount(*link);
  }
}

std::optional<LinkId> Pacing::next_in_turn() {
  for (const std::string& name : queueing_) {
    const User& user = users_.at(name);
    if (user.load >= max_user_load) continue;
    const LinkId next = user.queue.begin()->second;
    leave_queue(next, links_.at(next));
    return next;
  }
  return std::nullopt;
}

void Pacing::lapse(Instant now) {
  for (auto turn = turns_.begin(); turn != turns_.end();) {
    const auto current = turn++;
    if (current->second.lapses_at <= now) end(current);
  }
}

std::optional<Instant> Pacing::next_lapse() const {
  if (queueing_.empty() || turns_.empty()) return std::nullopt;
  const auto time_of = [](const auto& turn) { return turn.second.lapses_at; };
  return time_of(*std::ranges::min_element(turns_, {}, time_of));
}

std::optional<LinkId> Pacing::hoarder_beside(LinkId id) const {
  const auto link = links_.find(id);
  if (link == links_.end() || link->second.user->second.bytes <= max_user_bytes) return std::nullopt;
  const auto held = [user = link->second.user](const auto& other) {
    return other.second.user == user ? other.second.bytes : 0;
  };
  return std::ranges::max_element(links_, {}, held)->first;
}

bool Pacing::has_waited_since(LinkId id, Instant then) const {
  const auto link = links_.find(id);
  return link != links_.end() && std::ranges::any_of(link->second.open, [then](const Request& request) {
           return !request.awaits_events && request.at <= then;
         });
}

Pacing::Link* Pacing::find(LinkId link) {
  const auto found = links_.find(link);
  return found != links_.end() ? &found->second : nullptr;
}

void Pacing::recount(Link& link) {
  std::size_t bytes = link.unread + link.unsent;
  for (const Request& request : link.open) bytes += request.bytes;
  link.user->second.bytes += bytes;
  link.user->second.bytes -= std::exchange(link.bytes, bytes);
}

void Pacing::leave_queue(LinkId id, const Link& link) {
  auto& [name, user] = *link.user;
  if (user.queue.erase({link.asked, id}) > 0 && user.queue.empty()) queueing_.erase(name);
}

void Pacing::end(Turns::iterator turn) {
  const auto user = turn->second.user;
  user->second.load -= turn->second.load;
  turns_.erase(turn);
  forget_if_idle(user);
}

void Pacing::forget_if_idle(Users::iterator user) {
  if (user->second.links == 0 && user->second.load == 0) users_.erase(user);
}

}  // namespace kettle
