#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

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
};

/// Gives out invitations, and turns one into a name and roles that are bound to the joining node's key.
class Registrar {
 public:
  using Protocol = RegistrarProtocol;
  using Replies = TypeList<Committed>;

  explicit Registrar(RegistrarSetup setup);

  void handle(Context& context, const Invite& invite);
  void handle(Context& context, const Authenticate& request);
  void handle(Context& context, Committed committed);

 private:
  struct InvitationReply {
    Origin asker;
    Invited reply;
  };

  [[nodiscard]] Result<Member> enrol(const Authenticate& request, UnixSeconds now) const;
  [[nodiscard]] NodeName unused_name(const NodeName& wanted) const;

  NodeName node_;
  Fingerprint fingerprint_;
  std::optional<HostPort> address_;
  std::string seed_;
  std::map<std::string, Invitation> invitations_;
  std::map<Fingerprint, Member> members_;
  std::set<NodeName> names_;
  /// One for each commit that is under way.
  std::deque<std::variant<InvitationReply, Admit>> after_commit_;
};

}  // namespace kettle
