#pragma once

#include <list>
#include <map>
#include <memory>

#include "runtime/link/dialer.hpp"
#include "runtime/link/gateway.hpp"
#include "tests/simulation/process.hpp"

namespace kettle::simulation {

/// Nothing stands for the end of the stream.
using Receiver = std::function<void(std::optional<std::string>)>;

/// One end of a connection. Bytes arrive in order, late, and not at all while their way is blocked.
struct Endpoint : std::enable_shared_from_this<Endpoint> {
  std::weak_ptr<Endpoint> peer;
  std::string host;
  std::string peer_host;
  Receiver receive;
  std::deque<std::optional<std::string>> arriving;
  /// How many of those would have arrived by now.
  std::size_t overdue = 0;
};

class Network {
 public:
  explicit Network(Timeline& timeline) : timeline_(timeline) {}

  std::pair<std::shared_ptr<Endpoint>, std::shared_ptr<Endpoint>> connect(const std::string& from,
                                                                          const std::string& to);
  void read(Endpoint& end, Receiver receive);
  void send(const Endpoint& from, std::optional<std::string> bytes);

  // Each of these three replaces the last for the same hosts.
  void cut_off(const std::string& host, Duration time);
  /// The other way stays open.
  void block(const std::string& from, const std::string& to, Duration time);
  /// What the host sends takes up to `delay` to arrive.
  void slow_down(const std::string& host, Duration delay, Duration time);
  /// What is on its way is lost. Each end may learn of it at once, later, or never.
  void sever(Endpoint& end);

  [[nodiscard]] bool is_cut_off(const std::string& host) const;
  [[nodiscard]] bool is_open(const std::string& from, const std::string& to) const;

  /// The gateways that can be dialled, by host.
  std::map<std::string, class FakeSockets*> listeners;

 private:
  struct Slowness {
    Duration delay{};
    Instant until;
  };

  void deliver_after(Duration delay, Endpoint& end);
  void deliver(Endpoint& end);
  void catch_up(Endpoint& end, Duration longest_delay);
  void retry_after(Duration time);

  Timeline& timeline_;
  std::map<std::string, Instant> cut_off_until_;
  std::map<std::string, std::map<std::string, Instant>> blocked_until_;
  std::map<std::string, Slowness> slow_;
  std::vector<std::weak_ptr<Endpoint>> held_up_;
};

/// Puts the real gateway on the simulated network.
class FakeSockets final : public Sockets {
 public:
  FakeSockets(Network& network, Process& process, std::string host, GatewaySetup setup);
  FakeSockets(const FakeSockets&) = delete;
  FakeSockets& operator=(const FakeSockets&) = delete;
  ~FakeSockets() override;

  void accept(std::shared_ptr<Endpoint> end, Principal peer, bool is_user);
  [[nodiscard]] bool can_reach(const HostPort& address) const;
  Result<SharedSocket> dial(const HostPort& address);
  /// Its ends of the connections to other hosts.
  [[nodiscard]] std::vector<Endpoint*> remote_ends() const;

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
