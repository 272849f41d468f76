#include "actors/registrar/registrar.hpp"

#include "config/invitation.hpp"
#include "runtime/link/crypto.hpp"
#include "runtime/log.hpp"

namespace kettle {
namespace {

constexpr Roles joinable_roles = Roles::submit | Roles::execute;
constexpr std::size_t longest_name = 64;

}  // namespace

Registrar::Registrar(RegistrarSetup setup)
    : node_(std::move(setup.node)),
      fingerprint_(std::move(setup.fingerprint)),
      address_(std::move(setup.address)),
      seed_(std::move(setup.seed)),
      names_{node_} {
  for (const Invitation& invitation : setup.invitations) invitations_[invitation.secret_hash] = invitation;
  for (const Member& member : setup.members) {
    members_[member.fingerprint] = member;
    names_.insert(member.name);
  }
}

void Registrar::handle(Context& context, const Invite& invite) {
  if (!address_) {
    return context.reply(Error{ErrorCode::unsupported,
                               "this node does not listen for others. Start it with `kettle up --listen "
                               "HOST:PORT`, or set `listen` in its configuration."});
  }
  if (invite.roles == Roles::none || !has_all(joinable_roles, invite.roles)) {
    return context.reply(
        Error{ErrorCode::invalid_input, "an invitation is for the roles submit and execute"});
  }
  const auto address = invite.address.empty() ? Result<HostPort>(*address_) : parse_host_port(invite.address);
  if (!address) return context.reply(address.error());

  const std::string secret =
      hmac_sha256(seed_, std::to_string(invitations_.size())).substr(0, invitation_secret_digits);
  const Invitation invitation{sha256(secret), invite.roles, context.now().wall};
  invitations_[invitation.secret_hash] = invitation;
  context.send(Proxy<StoreProtocol>{}, Commit{{invitation}});
  after_commit_.emplace_back(
      InvitationReply{context.origin(), {to_string(InvitationLine{*address, fingerprint_, secret})}});
}

void Registrar::handle(Context& context, const Authenticate& request) {
  const Roles wanted = request.hello.roles;
  const auto known = members_.find(request.fingerprint);
  if (known != members_.end() && wanted != Roles::none && has_all(known->second.roles, wanted)) {
    return context.send(Proxy<GatewayProtocol>{}, Admit{request.link, known->second.name, wanted});
  }
  const auto member = enrol(request, context.now().wall);
  if (!member) return context.send(Proxy<GatewayProtocol>{}, Refuse{request.link, member.error()});

  log::info("{} joins the pool as {}", member->name.value, to_string(member->roles));
  members_[member->fingerprint] = *member;
  names_.insert(member->name);
  context.send(Proxy<StoreProtocol>{}, Commit{{*member}});
  after_commit_.emplace_back(Admit{request.link, member->name, member->roles});
}

void Registrar::handle(Context& context, Committed /*committed*/) {
  std::visit(Overloaded{[&](const InvitationReply& made) { context.reply_to(made.asker, made.reply); },
                        [&](const Admit& admit) { context.send(Proxy<GatewayProtocol>{}, admit); }},
             after_commit_.front());
  after_commit_.pop_front();
}

Result<Member> Registrar::enrol(const Authenticate& request, UnixSeconds now) const {
  const Hello& hello = request.hello;
  const auto found = invitations_.find(sha256(hello.secret));
  if (found == invitations_.end()) {
    return fail(ErrorCode::permission_denied,
                hello.secret.empty()
                    ? "this node has not joined the pool in these roles, and needs an invitation"
                    : "the invitation's secret is not one that this manager gave out");
  }
  const Invitation& invitation = found->second;
  if (hello.roles == Roles::none || !has_all(invitation.roles, hello.roles)) {
    return fail(
        ErrorCode::permission_denied,
        fmt::format("the invitation is for the role {}, but this node plays {}. Make one with `kettle invite "
                    "--role ROLE`, giving --role for each.",
                    to_string(invitation.roles), to_string(hello.roles)));
  }
  if (hello.name.value.size() > longest_name || !is_host_name(hello.name.value)) {
    return fail(ErrorCode::invalid_input,
                "a node's name is up to 64 letters, digits, dots, dashes and underscores");
  }
  const auto known = members_.find(request.fingerprint);
  const NodeName name = known != members_.end() ? known->second.name : unused_name(hello.name);
  return Member{request.fingerprint, name, hello.roles, invitation.secret_hash, now};
}

/// Several nodes on one host all ask for its name.
NodeName Registrar::unused_name(const NodeName& wanted) const {
  NodeName name = wanted;
  for (int suffix = 2; names_.contains(name); ++suffix)
    name.value = fmt::format("{}-{}", wanted.value, suffix);
  return name;
}

}  // namespace kettle
