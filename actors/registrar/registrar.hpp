#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "config/host_port.hpp"
#include "messages/registrar.hpp"
#include "runtime/actor/context.hpp"
#include "runtime/link/protocol.hpp"
#include "runtime/store/protocol.hpp"

namespace kettle {

struct RegistrarSetup {
  NodeName node;
  Fingerprint fingerprint;
  /// Where others reach this node. Absent if it does not listen.
  std::optional<HostPort> address;
  /// Random, and new at each start. Invitations' secrets are derived from it.
  std::string seed;
  std::vector<Invitation> invitations;
  std::vector<Member> members;
  /// Any other admits only users.
  bool is_manager = true;
};

/// Gives out invitations, turns one into a name and roles that are bound to the joiner's key, and revokes
/// both.
class Registrar {
 public:
  using Protocol = RegistrarProtocol;
  using Replies = TypeList<Committed>;

  /// An invitation admits no more than this, so that its holder cannot fill the node.
  static constexpr std::size_t most_nodes_per_invitation = 50'000;
  static constexpr std::size_t most_users_per_invitation = 100;
  /// How long an invitation or a member that has ended is still listed, and refused by name.
  static constexpr UnixSeconds seconds_remembered = UnixSeconds{30} * 24 * 3600;
  /// A joiner keeps dialling while the store cannot be written.
  static constexpr std::size_t most_links_waiting = 16;

  explicit Registrar(RegistrarSetup setup);

  void start(Context& context);
  void handle(Context& context, const Invite& invite);
  void handle(Context& context, const QueryInvitations& query) const;
  void handle(Context& context, const QueryMembers& query) const;
  void handle(Context& context, const RevokeInvitation& request);
  void handle(Context& context, const RevokeMember& request);
  void handle(Context& context, const Authenticate& request);
  void handle(Context& context, Committed committed);

 private:
  using Sequel = std::function<void(Registrar&, Context&)>;

  /// A key whose record is not yet on disk.
  struct Joining {
    std::size_t commits = 0;
    std::deque<Authenticate> waiting;
  };

  [[nodiscard]] Result<> check(const Invite& invite) const;
  /// Null unless the key may come in as it asks with no invitation.
  [[nodiscard]] const Member* in_good_standing(const Authenticate& request) const;
  [[nodiscard]] Result<Member> enrol(const Authenticate& request, UnixSeconds now) const;
  [[nodiscard]] Result<> check_admits(const Invitation& invitation, const Hello& hello,
                                      UnixSeconds now) const;
  [[nodiscard]] NodeName unused_name(const std::string& wanted) const;
  [[nodiscard]] const Invitation* invitation_with(const std::string& secret_hash) const;
  [[nodiscard]] Admit admission(LinkId link, const Member& member, Roles wanted) const;
  void add(const Member& member);
  void await_record(Context& context, const Authenticate& request);
  void answer_waiting(Context& context, const Fingerprint& key);
  /// These drop what ended long ago, and add that to `changes`.
  void forget_members(Context& context, Commit& changes);
  void forget_invitations(UnixSeconds now, Commit& changes);
  /// Cuts these members off, commits that together with `changes`, and then replies.
  void revoke(Context& context, const std::vector<Member*>& members, Commit changes, Revoked reply);
  void commit(Context& context, Commit changes, Sequel sequel);

  NodeName node_;
  Fingerprint fingerprint_;
  std::optional<HostPort> address_;
  std::string seed_;
  bool is_manager_;
  std::uint64_t secrets_made_ = 0;
  std::uint64_t last_serial_ = 0;
  std::map<InvitationId, Invitation> invitations_;
  std::map<InvitationId, std::size_t> joins_;
  std::map<Fingerprint, Member> members_;
  /// By name in lower case, since expressions compare names that way.
  std::map<std::string, Fingerprint> names_;
  std::map<Fingerprint, Joining> joining_;
  /// One for each commit that is under way.
  std::deque<Sequel> after_commit_;
};

}  // namespace kettle
