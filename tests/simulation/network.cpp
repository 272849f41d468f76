#include "tests/simulation/network.hpp"

namespace kettle::simulation {
namespace {

using namespace std::chrono_literals;

constexpr Address gateway_address{ActorKind::gateway};

struct FakeDialer {
  using Protocol = DialerProtocol;

  FakeDialer(DialerSetup given, FakeSockets* on) : setup(std::move(given)), sockets(on) {}

  void start(Context& context) { wake(context); }

  void wake(Context& context) {
    if (!sockets->can_reach(setup.address) && seconds_left-- > 0)
      return context.wake_at(context.now().steady + 1s);
    context.send(Proxy<GatewayProtocol>{}, Connected{setup.link, sockets->dial(setup.address)});
    context.quit();
  }

  DialerSetup setup;
  FakeSockets* sockets;
  int seconds_left = 5;
};

}  // namespace

std::pair<std::shared_ptr<Endpoint>, std::shared_ptr<Endpoint>> Network::connect(const std::string& from,
                                                                                 const std::string& to) {
  const auto near = std::make_shared<Endpoint>();
  const auto far = std::make_shared<Endpoint>();
  near->host = far->peer_host = from;
  near->peer = far;
  far->host = near->peer_host = to;
  far->peer = near;
  return {near, far};
}

void Network::read(Endpoint& end, Receiver receive) {
  end.receive = std::move(receive);
  catch_up(end, 1ms);
}

void Network::send(const Endpoint& from, std::optional<std::string> bytes) {
  const auto target = from.peer.lock();
  if (!target) return;
  target->arriving.push_back(std::move(bytes));
  const auto slow = slow_.find(from.host);
  const bool is_slow = slow != slow_.end() && slow->second.until > timeline_.now().steady;
  deliver_after(timeline_.up_to(is_slow ? slow->second.delay : 2ms), *target);
}

void Network::deliver_after(Duration delay, Endpoint& end) {
  timeline_.after(delay, [this, weak = end.weak_from_this()] {
    if (const auto alive = weak.lock()) deliver(*alive);
  });
}

void Network::deliver(Endpoint& end) {
  if (end.arriving.size() <= end.overdue) return;
  if (!end.receive || !is_open(end.peer_host, end.host)) {
    if (end.overdue++ == 0) held_up_.push_back(end.weak_from_this());
    return;
  }
  auto bytes = std::move(end.arriving.front());
  end.arriving.pop_front();
  end.receive(std::move(bytes));
}

void Network::catch_up(Endpoint& end, Duration longest_delay) {
  for (; end.overdue > 0; --end.overdue) deliver_after(timeline_.up_to(longest_delay), end);
}

void Network::retry_after(Duration time) {
  timeline_.after(time, [this] {
    for (const auto& weak : std::exchange(held_up_, {})) {
      if (const auto end = weak.lock()) catch_up(*end, 200ms);
    }
  });
}

void Network::cut_off(const std::string& host, Duration time) {
  cut_off_until_[host] = timeline_.now().steady + time;
  retry_after(time);
}

void Network::block(const std::string& from, const std::string& to, Duration time) {
  blocked_until_[from][to] = timeline_.now().steady + time;
  retry_after(time);
}

void Network::slow_down(const std::string& host, Duration delay, Duration time) {
  slow_[host] = {delay, timeline_.now().steady + time};
}

void Network::sever(Endpoint& end) {
  const auto peer = end.peer.lock();
  if (!peer) return;
  for (Endpoint* side : {&end, peer.get()}) {
    side->peer.reset();
    side->arriving.clear();
    side->overdue = 0;
    if (timeline_.one_in(4)) continue;
    side->arriving.emplace_back();
    deliver_after(timeline_.up_to(timeline_.one_in(3) ? 3s : 2ms), *side);
  }
}

bool Network::is_cut_off(const std::string& host) const {
  const auto found = cut_off_until_.find(host);
  return found != cut_off_until_.end() && found->second > timeline_.now().steady;
}

bool Network::is_open(const std::string& from, const std::string& to) const {
  if (from == to) return true;
  if (is_cut_off(from) || is_cut_off(to)) return false;
  const auto ways = blocked_until_.find(from);
  if (ways == blocked_until_.end()) return true;
  const auto way = ways->second.find(to);
  return way == ways->second.end() || way->second <= timeline_.now().steady;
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

bool FakeSockets::can_reach(const HostPort& address) const {
  return network_.is_open(host_, address.host) && network_.is_open(address.host, host_);
}

std::vector<Endpoint*> FakeSockets::remote_ends() const {
  std::vector<Endpoint*> ends;
  for (const auto& [link, end] : links_) {
    if (end->peer_host != host_) ends.push_back(end.get());
  }
  return ends;
}

Result<SharedSocket> FakeSockets::dial(const HostPort& address) {
  const auto listener = network_.listeners.find(address.host);
  if (listener == network_.listeners.end() || !can_reach(address)) {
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
  network_.read(*links_[link], [this, link](std::optional<std::string> arrived) {
    process_.enqueue(gateway_address, {}, [this, link, bytes = std::move(arrived)](Context& context) {
      if (bytes) return gateway_->received(context, link, *bytes);
      if (links_.erase(link) > 0) gateway_->closed_by_peer(context, link);
    });
  });
}

std::size_t FakeSockets::write(LinkId link, std::string_view bytes) {
  network_.send(*links_.at(link), std::string(bytes));
  return 0;
}

void FakeSockets::close(LinkId link) { network_.send(*links_.extract(link).mapped(), std::nullopt); }

}  // namespace kettle::simulation
