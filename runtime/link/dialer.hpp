#pragma once

#include "runtime/actor/context.hpp"
#include "runtime/link/protocol.hpp"
#include "runtime/link/tcp.hpp"
#include "runtime/platform/accounts.hpp"

namespace kettle {

struct DialerSetup {
  LinkId link;
  HostPort address;
  /// If set, the link is a remote user's, and it is this account that is looked up.
  std::string user;
};

using DialerProtocol = Protocol<ActorKind::dialer>;

/// Makes one connection or look-up for the gateway, and ends. Each has a thread, so a silent host delays no
/// other.
class Dialer {
 public:
  using Protocol = DialerProtocol;

  explicit Dialer(DialerSetup setup) : setup_(std::move(setup)) {}

  void start(Context& context) const {
    if (!setup_.user.empty()) {
      context.send(Proxy<GatewayProtocol>{},
                   AccountFound{setup_.link, platform::account_to_serve(setup_.user)});
      return context.quit();
    }
    auto socket = connect_tcp(setup_.address, std::chrono::seconds(5)).map([](Descriptor connected) {
      return std::make_shared<Descriptor>(std::move(connected));
    });
    context.send(Proxy<GatewayProtocol>{}, Connected{setup_.link, std::move(socket)});
    context.quit();
  }

 private:
  DialerSetup setup_;
};

}  // namespace kettle
