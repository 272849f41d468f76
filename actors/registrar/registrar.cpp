#include "actors/registrar/registrar.hpp"

#include "config/invitation.hpp"
#include "messages/text.hpp"
#include "runtime/link/crypto.hpp"
#include "runtime/log.hpp"

namespace kettle {
namespace {

constexpr Proxy<GatewayProtocol> gateway;
constexpr Roles node_roles = Roles::submit | Roles::execute;
constexpr std::size_t longest_name = 64;
constexpr std::size_t longest_note = 256;
constexpr std::size_t id_digits = 8;
constexpr std::size_t rows_per_page = 1000;

InvitationId id_of(const std::string& secret_hash) { return {secret_hash.substr(0, id_digits)}; }

bool is_user(Roles roles) { return has_any(roles, Roles::user); }

bool has_expired(const Invitation& invitation, UnixSeconds now) {
  return invitation.expires_at && *invitation.expires_at < now;
}

tl::unexpected<Error> denied(std::string why) { return fail(ErrorCode::permission_denied, std::move(why)); }

}  // namespace

Registrar::Registrar(RegistrarSetup setup)
    : node_(std::move(setup.node)),
      fingerprint_(std::move(setup.fingerprint)),
      address_(std::move(setup.address)),
      seed_(std::move(setup.seed)),
      is_manager_(setup.is_manager) {
  // A home that was once a manager keeps that pool's records.
  for (const Invitation& invitation : setup.invitations) {
    if (is_manager_ || is_user(invitation.roles)) invitations_[id_of(invitation.secret_hash)] = invitation;
  }
  for (const Member& member : setup.members) {
    if (is_manager_ || is_user(member.roles)) add(member);
  }
}

void Registrar::start(Context& context) const {
  KeysRevoked revoked;
  for (const auto& [fingerprint, member] : members_) {
    if (member.revoked_at) revoked.keys.push_back({fingerprint, member.roles});
  }
  if (!revoked.keys.empty()) context.send(gateway, std::move(revoked));
}

Result<> Registrar::check(const Invite& invite) const {
  const bool for_user = invite.roles == Roles::user || invite.roles == (Roles::user | Roles::admin);
  const bool for_node = invite.roles != Roles::none && has_all(node_roles, invite.roles);
  if (!(for_user && !invite.user.empty()) && !(for_node && invite.user.empty())) {
    return fail(
        ErrorCode::invalid_input,
        "an invitation is either for a node, in the roles worker and submit, or for one user's account");
  }
  if (for_node && !is_manager_) {
    return fail(ErrorCode::unsupported,
                "only the manager invites nodes. A submit host invites its own users, with `--user NAME`.");
  }
  if (!address_) {
    return fail(ErrorCode::unsupported,
                "this node does not listen for others. Start it with `kettle up --listen HOST:PORT`, or set "
                "`listen` in its configuration.");
  }
  if (std::max(invite.note.size(), invite.user.size()) > longest_note) {
    return fail(ErrorCode::limit_exceeded,
                fmt::format("a note or a user's name may be at most {} bytes", longest_note));
  }
  return {};
}

void Registrar::handle(Context& context, const Invite& invite) {
  if (auto checked = check(invite); !checked) return context.reply(checked.error());
  const auto address =
      invite.address.empty() ? Result<HostPort>(address_.value()) : parse_host_port(invite.address);
  if (!address) return context.reply(address.error());

  std::string secret;
  do {
    secret = hmac_sha256(seed_, std::to_string(secrets_made_++)).substr(0, invitation_secret_digits);
  } while (invitations_.contains(id_of(sha256(secret))));
  Invitation invitation{sha256(secret), invite.roles, context.now().wall, {}, {}, invite.user, invite.note};
  if (invite.valid_seconds > 0) invitation.expires_at = invitation.made_at + invite.valid_seconds;
  const Invited reply{to_string(InvitationLine{*address, fingerprint_, secret, is_user(invite.roles)}),
                      id_of(invitation.secret_hash), invitation.expires_at};
  invitations_[reply.id] = invitation;
  log::info("made invitation {}, for the role {}", reply.id.value, to_string(invite.roles));
  commit(context, {{invitation}},
         [asker = context.origin(), reply](Context& later) { later.reply_to(asker, reply); });
}

void Registrar::handle(Context& context, const QueryInvitations& query) const {
  InvitationPage page;
  auto entry = invitations_.lower_bound(query.from);
  for (; entry != invitations_.end() && page.invitations.size() < rows_per_page; ++entry) {
    const Invitation& made = entry->second;
    page.invitations.push_back({entry->first, made.roles, made.user, made.note, made.made_at, made.expires_at,
                                made.revoked_at, has_expired(made, context.now().wall)});
  }
  if (entry != invitations_.end()) page.next = entry->first;
  context.reply(std::move(page));
}

void Registrar::handle(Context& context, const QueryMembers& query) const {
  MemberPage page;
  auto entry = names_.lower_bound(query.from.value);
  for (; entry != names_.end() && page.members.size() < rows_per_page; ++entry) {
    const Member& member = members_.at(entry->second);
    page.members.push_back({member.name, member.roles, member.fingerprint, id_of(member.invited_by),
                            member.joined_at, member.revoked_at});
  }
  if (entry != names_.end()) page.next = NodeName{entry->first};
  context.reply(std::move(page));
}

void Registrar::handle(Context& context, const RevokeInvitation& request) {
  const auto found = invitations_.find(request.id);
  if (found == invitations_.end()) {
    // What was given is not repeated: it may be the secret, by mistake.
    return context.reply(Error{
        ErrorCode::not_found, "this node has no invitation with that id; `kettle invite --list` shows them"});
  }
  Invitation& invitation = found->second;
  if (!invitation.revoked_at) log::info("invitation {} is revoked", request.id.value);
  invitation.revoked_at = invitation.revoked_at.value_or(context.now().wall);
  std::vector<Member*> members;
  for (auto& [fingerprint, member] : members_) {
    if (member.invited_by == invitation.secret_hash) members.push_back(&member);
  }
  revoke(context, members, {{invitation}}, {});
}

void Registrar::handle(Context& context, const RevokeMember& request) {
  const auto found = names_.find(to_lower(request.name.value));
  if (found == names_.end()) {
    return context.reply(
        Error{ErrorCode::not_found,
              fmt::format("this node has no member called {}; `kettle invite --list` shows them",
                          request.name.value.substr(0, longest_note))});
  }
  Member& member = members_.at(found->second);
  Revoked reply;
  const Invitation* invitation = invitation_with(member.invited_by);
  if (invitation != nullptr && !invitation->revoked_at && !has_expired(*invitation, context.now().wall))
    reply.still_open = id_of(member.invited_by);
  revoke(context, {&member}, {}, std::move(reply));
}

void Registrar::revoke(Context& context, const std::vector<Member*>& members, Commit changes, Revoked reply) {
  KeysRevoked revoked;
  for (Member* member : members) {
    if (!member->revoked_at) {
      log::info("the membership of {} is revoked", member->name.value);
      member->revoked_at = context.now().wall;
      revoked.keys.push_back({member->fingerprint, member->roles});
      reply.members.push_back(member->name);
    }
    changes.changes.emplace_back(*member);
  }
  if (!revoked.keys.empty()) context.send(gateway, std::move(revoked));
  commit(context, std::move(changes), [asker = context.origin(), reply = std::move(reply)](Context& later) {
    later.reply_to(asker, reply);
  });
}

void Registrar::handle(Context& context, const Authenticate& request) {
  if (const Member* known = in_good_standing(request))
    return context.send(gateway, admission(request.link, *known, request.hello.roles));
  const auto member = enrol(request, context.now().wall);
  if (!member) return context.send(gateway, Refuse{request.link, member.error()});

  log::info("{} joins as {}, by invitation {}", member->name.value, to_string(member->roles),
            id_of(member->invited_by).value);
  if (const auto old = members_.find(member->fingerprint); old != members_.end()) {
    if (old->second.revoked_at) context.send(gateway, KeysRevoked{{{member->fingerprint, Roles::none}}});
    names_.erase(to_lower(old->second.name.value));
  }
  add(*member);
  // If it is revoked meanwhile, the gateway closes the link before this comes.
  commit(context, {{*member}},
         [admit = admission(request.link, *member, request.hello.roles)](Context& later) {
           later.send(gateway, admit);
         });
}

const Member* Registrar::in_good_standing(const Authenticate& request) const {
  const auto known = members_.find(request.fingerprint);
  if (known == members_.end() || known->second.revoked_at) return nullptr;
  const Member& member = known->second;
  const Hello& hello = request.hello;
  if (!is_user(member.roles))
    return hello.roles != Roles::none && has_all(member.roles, hello.roles) ? &member : nullptr;
  // Another invitation may be for another account.
  const bool has_another = !hello.secret.empty() && sha256(hello.secret) != member.invited_by;
  return hello.roles == Roles::user && !has_another ? &member : nullptr;
}

Admit Registrar::admission(LinkId link, const Member& member, Roles wanted) const {
  if (!is_user(member.roles)) return {link, member.name, wanted};
  return {link, member.name, member.roles, invitations_.at(id_of(member.invited_by)).user};
}

Result<Member> Registrar::enrol(const Authenticate& request, UnixSeconds now) const {
  const Hello& hello = request.hello;
  const Invitation* invitation = invitation_with(sha256(hello.secret));
  const auto found = members_.find(request.fingerprint);
  const Member* known = found != members_.end() ? &found->second : nullptr;
  if (known != nullptr && known->revoked_at &&
      (invitation == nullptr || invitation->secret_hash == known->invited_by)) {
    return denied(
        fmt::format("an administrator has revoked the membership of {}, which needs a new invitation",
                    known->name.value));
  }
  if (invitation == nullptr && !hello.secret.empty())
    return denied("the invitation's secret is not one that this manager gave out");
  if (invitation == nullptr) {
    return denied(is_user(hello.roles)
                      ? "the node does not know this home's key, which needs an invitation"
                      : "this node has not joined the pool in these roles, and needs an invitation");
  }
  if (auto admits = check_admits(*invitation, hello, now); !admits) return fail(admits.error());
  const bool for_user = is_user(invitation->roles);
  if (known != nullptr && is_user(known->roles) != for_user)
    return denied("one key cannot be both a node's and a user's");

  // No node's name has an @, so a user's cannot be taken for one.
  const std::string account = for_user ? invitation->user + "@" : "";
  const bool keeps_name = known != nullptr && known->name.value.starts_with(account);
  return Member{request.fingerprint, keeps_name ? known->name : unused_name(account + hello.name.value),
                for_user ? invitation->roles : hello.roles, invitation->secret_hash, now};
}

Result<> Registrar::check_admits(const Invitation& invitation, const Hello& hello, UnixSeconds now) const {
  const InvitationId id = id_of(invitation.secret_hash);
  if (invitation.revoked_at) return denied(fmt::format("invitation {} has been revoked", id.value));
  if (has_expired(invitation, now))
    return denied(fmt::format("invitation {} has expired. Make another with `kettle invite`.", id.value));
  const bool for_user = is_user(invitation.roles);
  if (hello.roles == Roles::none || !has_all(for_user ? Roles::user : invitation.roles, hello.roles)) {
    return denied(
        fmt::format("the invitation is for the role {}, but this node plays {}. Make one with `kettle invite "
                    "--role ROLE`, giving --role for each.",
                    to_string(invitation.roles), to_string(hello.roles)));
  }
  if (hello.name.value.size() > longest_name || !is_host_name(hello.name.value)) {
    return fail(ErrorCode::invalid_input,
                "a node's name is up to 64 letters, digits, dots, dashes and underscores");
  }
  const std::size_t most = for_user ? most_users_per_invitation : most_nodes_per_invitation;
  if (const auto joins = joins_.find(id); joins != joins_.end() && joins->second >= most) {
    return fail(ErrorCode::limit_exceeded,
                fmt::format("invitation {} has been used {} times, which is the most", id.value, most));
  }
  return {};
}

/// Several nodes on one host all ask for its name.
NodeName Registrar::unused_name(const std::string& wanted) const {
  std::string name = wanted;
  for (int suffix = 2; names_.contains(to_lower(name)) || equal_ignoring_case(name, node_.value); ++suffix)
    name = fmt::format("{}-{}", wanted, suffix);
  return {name};
}

const Invitation* Registrar::invitation_with(const std::string& secret_hash) const {
  const auto found = invitations_.find(id_of(secret_hash));
  return found != invitations_.end() && found->second.secret_hash == secret_hash ? &found->second : nullptr;
}

void Registrar::add(const Member& member) {
  members_[member.fingerprint] = member;
  names_[to_lower(member.name.value)] = member.fingerprint;
  ++joins_[id_of(member.invited_by)];
}

void Registrar::commit(Context& context, Commit changes, Sequel sequel) {
  context.send(Proxy<StoreProtocol>{}, std::move(changes));
  after_commit_.push_back(std::move(sequel));
}

void Registrar::handle(Context& context, Committed /*committed*/) {
  after_commit_.front()(context);
  after_commit_.pop_front();
}

}  // namespace kettle
