#include "runtime/link/listener.hpp"

#include <pwd.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <future>
#include <thread>

#include "runtime/link/protocol.hpp"
#include "runtime/link/tcp.hpp"
#include "runtime/log.hpp"
#include "runtime/platform/unix_socket.hpp"

namespace kettle {
namespace {

std::string user_name(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> strings;
  ::getpwuid_r(uid, &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_name : "uid" + std::to_string(uid);
}

/// A node run by root serves everyone. Any other could not act for anyone but its own user.
Result<Principal> identify_user(int socket) {
  auto account = platform::peer_account(socket);
  if (!account) return fail(account.error());
  account->name = user_name(account->uid);
  const uid_t own = ::geteuid();
  Principal user{.account = std::move(*account)};
  if (user.account.uid == 0 || user.account.uid == own) {
    user.roles = Roles::user | Roles::admin;
  } else if (own == 0) {
    user.roles = Roles::user;
  }
  return user;
}

/// A slot's uid may have no name, and nothing needs one.
Result<Principal> identify_job(int socket) {
  auto account = platform::peer_account(socket);
  if (!account) return fail(account.error());
  return Principal{.roles = Roles::job, .account = std::move(*account)};
}

Result<Principal> identify_node(int socket) { return Principal{.host = peer_address(socket).host}; }

/// Returns once the gateway has taken the socket or dropped it. A rush of connections therefore waits in the
/// kernel's bounded queue, and not in the gateway's mailbox with a descriptor each.
void hand_over(Descriptor socket, Principal peer, bool is_local, Mailbox& mailbox) {
  struct Loan {
    Descriptor socket;
    std::promise<void> until_destroyed;
  };
  auto loan = std::make_shared<Loan>(Loan{std::move(socket)});
  const std::future<void> over = loan->until_destroyed.get_future();
  SharedSocket lent(loan, &loan->socket);
  loan.reset();
  mailbox.post(
      {Proxy<GatewayProtocol>{}.address(), {}, Accepted{std::move(lent), std::move(peer), is_local}});
  over.wait();
}

void accept_for_ever(const Descriptor& listener, Mailbox& mailbox, Result<Principal> (*identify)(int),
                     bool is_local) {
  for (;;) {
    Descriptor socket{::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)};
    auto peer = socket ? identify(socket.get()) : fail(system_error("accept", errno));
    if (peer) {
      hand_over(std::move(socket), std::move(*peer), is_local, mailbox);
    } else if (peer.error().system_code != EINTR && peer.error().system_code != ECONNABORTED) {
      log::warning("cannot take a connection: {}", peer.error().message);
      // Nothing tells when a descriptor comes free.
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
  }
}

}  // namespace

void accept_users(Descriptor unix_socket, Mailbox& mailbox) {
  std::thread(accept_for_ever, std::move(unix_socket), std::ref(mailbox), identify_user, true).detach();
}

void accept_jobs(Descriptor unix_socket, Mailbox& mailbox) {
  std::thread(accept_for_ever, std::move(unix_socket), std::ref(mailbox), identify_job, true).detach();
}

void accept_nodes(Descriptor tcp_socket, Mailbox& mailbox) {
  std::thread(accept_for_ever, std::move(tcp_socket), std::ref(mailbox), identify_node, false).detach();
}

}  // namespace kettle
