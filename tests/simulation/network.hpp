#pragma once

#include <list>
#include <map>
#include <memory>

#include "runtime/link/dialer.hpp"
#include "runtime/link/gateway.hpp"
#include "tests/simulation/process.hpp"

namespace kettle::simulation {

/// One end of a connection. Bytes arrive in order, late, and not at all while either host is cut off.
struct Endpoint : std::enable_shared_from_this<Endpoint> {
  std::weak_ptr<Endpoint> peer;
  std::string host;
  /// Nothing stands for the end of the stream.
  std::function<void(const std::optional<std::string>&)> receive;
  std::deque<std::optional<std::string>> arriving;
};

class Network {
 public:
  explicit Network(Timeline& timeline) : timeline_(timeline) {}

  std::pair<std::shared_ptr<Endpoint>, std::shared_ptr<Endpoint>> connect(const std::string& from,
                                                                          const std::string& to);
  void send(const Endpoint& from, std::optional<std::string> bytes);
  void cut_off(const std::string& host, Duration time);
  [[nodiscard]] bool is_cut_off(const std::string& host) const;

  /// The gateways that can be dialled, by host.
  std::map<std::string, class FakeSockets*> listeners;

 private:
  void deliver(const std::weak_ptr<Endpoint>& target, const std::string& from);

  Timeline& timeline_;
  std::map<std::string, Instant> cut_off_until_;
};

/// Puts the real gateway, with its TLS, on the simulated network.
class FakeSockets final : public Sockets {
 public:
  FakeSockets(Network& network, Process& process, std::string host, GatewaySetup setup);
  FakeSockets(const FakeSockets&) = delete;
  FakeSockets& operator=(const FakeSockets&) = delete;
  ~FakeSockets() override;

  void accept(std::shared_ptr<Endpoint> end, Principal peer, bool is_user);
  Result<SharedSocket> dial(const HostPort& address);

  void adopt(LinkId link, Descriptor socket, std::size_t read_bytes) override;
  std::size_t write(LinkId link, std::string_view bytes) override;
  void set_reading(LinkId /*link*/, bool /*reading*/) override {}
  void close(LinkId link) override;

 private:
  /// A negative descriptor is never closed, so it can stand for an endpoint.
  SharedSocket lend(std::shared_ptr<Endpoint> end);

  Network& network_;
  Process& process_;
  std::string host_;
  std::shared_ptr<Gateway> gateway_;
  std::map<int, std::shared_ptr<Endpoint>> lent_;
  int last_lent_ = -1;
  std::map<LinkId, std::shared_ptr<Endpoint>> links_;
};

}  // namespace kettle::simulation
