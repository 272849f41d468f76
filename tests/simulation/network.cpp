#include "tests/simulation/network.hpp"

namespace kettle::simulation {
namespace {

using namespace std::chrono_literals;

constexpr Address gateway_address{ActorKind::gateway};

struct FakeDialer {
  using Protocol = DialerProtocol;

  FakeDialer(DialerSetup given, FakeSockets* on) : setup(std::move(given)), sockets(on) {}

  void start(Context& context) const {
    context.send(Proxy<GatewayProtocol>{}, Connected{setup.link, sockets->dial(setup.address)});
    context.quit();
  }

  DialerSetup setup;
  FakeSockets* sockets;
};

}  // namespace

std::pair<std::shared_ptr<Endpoint>, std::shared_ptr<Endpoint>> Network::connect(const std::string& from,
                                                                                 const std::string& to) {
  const auto near = std::make_shared<Endpoint>();
  const auto far = std::make_shared<Endpoint>();
  near->host = from;
  near->peer = far;
  far->host = to;
  far->peer = near;
  return {near, far};
}

void Network::send(const Endpoint& from, std::optional<std::string> bytes) {
  const auto target = from.peer.lock();
  if (!target) return;
  target->arriving.push_back(std::move(bytes));
  timeline_.after(timeline_.up_to(2ms),
                  [this, target = from.peer, host = from.host] { deliver(target, host); });
}

void Network::deliver(const std::weak_ptr<Endpoint>& target, const std::string& from) {
  const auto end = target.lock();
  if (!end) return;
  if (!end->receive || (from != end->host && (is_cut_off(from) || is_cut_off(end->host)))) {
    return timeline_.after(end->receive ? 200ms : 1ms, [this, target, from] { deliver(target, from); });
  }
  const auto bytes = std::move(end->arriving.front());
  end->arriving.pop_front();
  end->receive(bytes);
}

void Network::cut_off(const std::string& host, Duration time) {
  cut_off_until_[host] = timeline_.now().steady + time;
}

bool Network::is_cut_off(const std::string& host) const {
  const auto found = cut_off_until_.find(host);
  return found != cut_off_until_.end() && found->second > timeline_.now().steady;
}

FakeSockets::FakeSockets(Network& network, Process& process, std::string host, GatewaySetup setup)
    : network_(network),
      process_(process),
      host_(std::move(host)),
      gateway_(std::make_shared<Gateway>(std::move(setup), *this)) {
  process_.add(gateway_address, gateway_);
  process_.install<FakeDialer, DialerSetup>(this);
}

FakeSockets::~FakeSockets() {
  network_.listeners.erase(host_);
  for (const auto& [link, end] : links_) network_.send(*end, std::nullopt);
  for (const auto& [number, end] : lent_) network_.send(*end, std::nullopt);
}

void FakeSockets::accept(std::shared_ptr<Endpoint> end, Principal peer, bool is_user) {
  process_.post({gateway_address, {}, Accepted{lend(std::move(end)), std::move(peer), is_user}});
}

Result<SharedSocket> FakeSockets::dial(const HostPort& address) {
  const auto listener = network_.listeners.find(address.host);
  if (listener == network_.listeners.end() || network_.is_cut_off(host_) ||
      network_.is_cut_off(address.host)) {
    return fail(ErrorCode::unavailable, "cannot connect to " + address.host);
  }
  const auto [near, far] = network_.connect(host_, address.host);
  listener->second->accept(far, {.host = host_}, false);
  return lend(near);
}

SharedSocket FakeSockets::lend(std::shared_ptr<Endpoint> end) {
  lent_[--last_lent_] = std::move(end);
  return std::make_shared<Descriptor>(last_lent_);
}

void FakeSockets::adopt(LinkId link, Descriptor socket, std::size_t /*read_bytes*/) {
  links_[link] = lent_.extract(socket.get()).mapped();
  links_[link]->receive = [this, link](const std::optional<std::string>& bytes) {
    process_.enqueue(gateway_address, {}, [this, link, bytes](Context& context) {
      if (bytes) return gateway_->received(context, link, *bytes);
      if (links_.erase(link) > 0) gateway_->closed_by_peer(context, link);
    });
  };
}

std::size_t FakeSockets::write(LinkId link, std::string_view bytes) {
  network_.send(*links_.at(link), std::string(bytes));
  return 0;
}

void FakeSockets::close(LinkId link) { network_.send(*links_.extract(link).mapped(), std::nullopt); }

}  // namespace kettle::simulation
