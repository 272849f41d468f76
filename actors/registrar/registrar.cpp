#include "actors/registrar/registrar.hpp"

#include <algorithm>
#include <limits>
#include <set>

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
  return invitation.expires_at && *invitation.expires_at <= now;
}

bool is_open(const Invitation& invitation, UnixSeconds now) {
  return !invitation.revoked_at && !has_expired(invitation, now);
}

bool is_long_past(std::optional<UnixSeconds> time, UnixSeconds now) {
  return time && *time < now - Registrar::seconds_remembered;
}

std::string in_words(Roles roles) {
  std::string text;
  for (const std::string& word : words_for(roles)) text += (text.empty() ? "" : ", ") + word;
  return text.empty() ? "none" : text;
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
    last_serial_ = std::max(last_serial_, invitation.serial);
    if (is_manager_ || is_user(invitation.roles)) invitations_[id_of(invitation.secret_hash)] = invitation;
  }
  for (const Member& member : setup.members) {
    last_serial_ = std::max(last_serial_, member.revoked_after);
    if (is_manager_ || is_user(member.roles)) add(member);
  }
}

void Registrar::start(Context& context) {
  Commit changes;
  forget_members(context, changes);
  forget_invitations(context.now().wall, changes);
  if (!changes.changes.empty())
    commit(context, std::move(changes), [](Registrar& /*self*/, Context& /*later*/) {});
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
  const Principal& maker = context.principal();
  invitation.made_by = maker.node.value.empty() ? maker.account.name : maker.node.value;
  invitation.serial = ++last_serial_;
  if (invite.valid_seconds > 0) invitation.expires_at = invitation.made_at + invite.valid_seconds;
  const Invited reply{to_string(InvitationLine{*address, fingerprint_, secret, is_user(invite.roles)}),
                      id_of(invitation.secret_hash), invitation.expires_at};
  invitations_[reply.id] = invitation;
  log::info("made invitation {}, for the role {}", reply.id.value, in_words(invite.roles));
  Commit changes{{invitation}};
  forget_members(context, changes);
  forget_invitations(context.now().wall, changes);
  commit(context, std::move(changes), [asker = context.origin(), reply](Registrar& /*self*/, Context& later) {
    later.reply_to(asker, reply);
  });
}

void Registrar::handle(Context& context, const QueryInvitations& query) const {
  InvitationPage page;
  auto entry = invitations_.lower_bound(query.from);
  for (; entry != invitations_.end() && page.invitations.size() < rows_per_page; ++entry) {
    const Invitation& made = entry->second;
    page.invitations.push_back({entry->first, made.roles, made.user, made.note, made.made_at, made.expires_at,
                                made.revoked_at, has_expired(made, context.now().wall), made.made_by});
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
  const auto found = invitations_.find(request.secret.empty() ? request.id : id_of(sha256(request.secret)));
  if (!request.secret.empty() && invitation_with(sha256(request.secret)) == nullptr) {
    return context.reply(
        Error{ErrorCode::not_found,
              "this node has no invitation with that secret; revoke it on the node that made it"});
  }
  if (found == invitations_.end()) {
    // What was given is not repeated: it may be the secret, by mistake.
    return context.reply(Error{
        ErrorCode::not_found, "this node has no invitation with that id; `kettle invite --list` shows them"});
  }
  Invitation& invitation = found->second;
  if (!invitation.revoked_at) log::info("invitation {} is revoked", found->first.value);
  invitation.revoked_at = invitation.revoked_at.value_or(context.now().wall);
  std::vector<Member*> members;
  for (auto& [fingerprint, member] : members_) {
    if (member.invited_by == invitation.secret_hash) members.push_back(&member);
  }
  revoke(context, members, {{invitation}}, {.invitation = found->first});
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
  if (invitation != nullptr && is_open(*invitation, context.now().wall))
    reply.still_open = id_of(member.invited_by);
  revoke(context, {&member}, {}, std::move(reply));
}

void Registrar::revoke(Context& context, const std::vector<Member*>& members, Commit changes, Revoked reply) {
  KeysRevoked revoked;
  for (Member* member : members) {
    if (!member->revoked_at) {
      log::info("the membership of {} is revoked", member->name.value);
      member->revoked_at = context.now().wall;
      member->revoked_after = last_serial_;
      revoked.keys.push_back({member->fingerprint, member->roles});
      reply.members.push_back(member->name);
    }
    changes.changes.emplace_back(*member);
  }
  if (!revoked.keys.empty()) context.send(gateway, std::move(revoked));
  commit(context, std::move(changes),
         [asker = context.origin(), reply = std::move(reply)](Registrar& /*self*/, Context& later) {
           later.reply_to(asker, reply);
         });
}

void Registrar::handle(Context& context, const Authenticate& request) {
  if (const Member* known = in_good_standing(request)) {
    if (joining_.contains(request.fingerprint)) return await_record(context, request);
    return context.send(gateway, admission(request.link, *known, request.hello.roles));
  }
  const auto member = enrol(request, context.now().wall);
  if (!member) return context.send(gateway, Refuse{request.link, member.error()});

  log::info("{} joins as {}, by invitation {}", member->name.value, in_words(member->roles),
            id_of(member->invited_by).value);
  const Fingerprint& key = member->fingerprint;
  if (const auto old = members_.find(key); old != members_.end()) {
    // What the old record let in must not outlast it, since revoking its invitation will not find this key.
    KeysRevoked replaced;
    if (!old->second.revoked_at) replaced.keys.push_back({key, old->second.roles});
    replaced.keys.push_back({key, Roles::none});
    context.send(gateway, std::move(replaced));
    names_.erase(to_lower(old->second.name.value));
  }
  add(*member);
  ++joining_[key].commits;
  await_record(context, request);
  commit(context, {{*member}}, [key](Registrar& self, Context& later) { self.answer_waiting(later, key); });
}

void Registrar::await_record(Context& context, const Authenticate& request) {
  std::deque<Authenticate>& waiting = joining_.at(request.fingerprint).waiting;
  waiting.push_back(request);
  if (waiting.size() <= most_links_waiting) return;
  context.send(gateway,
               Refuse{waiting.front().link, {ErrorCode::unavailable, "the join is not yet on disk"}});
  waiting.pop_front();
}

void Registrar::answer_waiting(Context& context, const Fingerprint& key) {
  if (--joining_.at(key).commits > 0) return;
  const auto joined = joining_.extract(key);
  for (const Authenticate& request : joined.mapped().waiting) {
    if (const Member* member = in_good_standing(request)) {
      context.send(gateway, admission(request.link, *member, request.hello.roles));
    } else {
      context.send(gateway, Refuse{request.link,
                                   denied("its membership was revoked or replaced as it joined").value()});
    }
  }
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
      (invitation == nullptr || invitation->serial <= known->revoked_after)) {
    return denied(
        fmt::format("an administrator has revoked the membership of {}, which needs an invitation made since",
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
                    in_words(invitation.roles), in_words(hello.roles)));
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

void Registrar::forget_members(Context& context, Commit& changes) {
  const UnixSeconds now = context.now().wall;
  auto oldest_open = std::numeric_limits<std::uint64_t>::max();
  for (const auto& [id, invitation] : invitations_) {
    if (is_open(invitation, now)) oldest_open = std::min(oldest_open, invitation.serial);
  }
  KeysRevoked lifted;
  for (const auto& [key, member] : members_) {
    // A key that was forgotten could come back by an invitation from before its revocation.
    if (is_long_past(member.revoked_at, now) && member.revoked_after < oldest_open)
      lifted.keys.push_back({key, Roles::none});
  }
  for (const RevokedKey& key : lifted.keys) {
    names_.erase(to_lower(members_.extract(key.fingerprint).mapped().name.value));
    changes.changes.emplace_back(ForgetMember{key.fingerprint});
  }
  if (!lifted.keys.empty()) context.send(gateway, std::move(lifted));
}

void Registrar::forget_invitations(UnixSeconds now, Commit& changes) {
  std::set<InvitationId> unwanted;
  for (const auto& [id, invitation] : invitations_) {
    if (is_long_past(invitation.revoked_at, now) || is_long_past(invitation.expires_at, now))
      unwanted.insert(id);
  }
  if (unwanted.empty()) return;
  for (const auto& [key, member] : members_) unwanted.erase(id_of(member.invited_by));
  for (const InvitationId& id : unwanted) {
    changes.changes.emplace_back(ForgetInvitation{invitations_.extract(id).mapped().secret_hash});
    joins_.erase(id);
  }
}

void Registrar::commit(Context& context, Commit changes, Sequel sequel) {
  context.send(Proxy<StoreProtocol>{}, std::move(changes));
  after_commit_.push_back(std::move(sequel));
}

void Registrar::handle(Context& context, Committed /*committed*/) {
  after_commit_.front()(*this, context);
  after_commit_.pop_front();
}

}  // namespace kettle
