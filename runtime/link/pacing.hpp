#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "messages/frame.hpp"
#include "messages/time.hpp"

namespace kettle {

/// Decides when the gateway takes a user's next request. Each user has a few turns, however many links they
/// open, so their requests wait in their own sockets and not in an actor's mailbox, ahead of other people's.
class Pacing {
 public:
  /// Links that were never added, or were removed, are passed over everywhere.
  void add(LinkId link, const std::string& user);
  /// Its requests keep their turns, since the work for them goes on.
  void remove(LinkId link);

  /// If all that it lacks is a turn, the link joins the queue for one.
  bool may_ask(LinkId link);
  void asked(LinkId link, const Frame& request, std::size_t bytes, Instant now);
  void answered(LinkId link, RequestId request);
  void set_unread(LinkId link, std::size_t bytes);
  void set_unsent(LinkId link, std::size_t bytes);

  /// Takes a link that may now have a turn out of the queue.
  std::optional<LinkId> next_in_turn();
  /// Takes back the turns of requests that must be waiting for something, and not working.
  void lapse(Instant now);
  /// When `lapse` could let a link in.
  [[nodiscard]] std::optional<Instant> next_lapse() const;

  /// If this link's user holds too much memory, the link of theirs that holds the most.
  [[nodiscard]] std::optional<LinkId> hoarder_beside(LinkId link) const;
  /// Whether a request from before then is unanswered, other than a wait for events.
  [[nodiscard]] bool has_waited_since(LinkId link, Instant then) const;

 private:
  struct User {
    std::size_t links = 0;
    std::size_t load = 0;
    std::size_t bytes = 0;
    /// The link that has asked least comes first, so a new command overtakes its own user's flood.
    std::set<std::pair<std::uint64_t, LinkId>> queue;
  };
  using Users = std::map<std::string, User>;

  struct Request {
    RequestId id;
    std::size_t bytes = 0;
    Instant at;
    bool awaits_events = false;
  };
  struct Link {
    Users::iterator user;
    std::vector<Request> open;
    std::uint64_t asked = 0;
    std::size_t unread = 0;
    std::size_t unsent = 0;
    /// Those two, and the open requests.
    std::size_t bytes = 0;
  };
  struct Turn {
    Users::iterator user;
    std::size_t load = 0;
    Instant lapses_at;
  };
  using Turns = std::multimap<std::pair<LinkId, RequestId>, Turn>;

  Link* find(LinkId link);
  static void recount(Link& link);
  void leave_queue(LinkId id, const Link& link);
  void end(Turns::iterator turn);
  void forget_if_idle(Users::iterator user);

  Users users_;
  std::map<LinkId, Link> links_;
  Turns turns_;
  /// The users whose queue is not empty.
  std::set<std::string> queueing_;
};

}  // namespace kettle
