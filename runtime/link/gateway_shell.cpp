#include "runtime/link/gateway_shell.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <caf/io/all.hpp>
#include <unordered_map>

#include "runtime/actor/shell.hpp"
#include "runtime/link/dialer.hpp"

namespace kettle {
namespace {

using caf::io::connection_handle;

constexpr Address gateway_address{ActorKind::gateway};

class GatewayBroker final : public caf::io::broker, private Sockets {
 public:
  GatewayBroker(caf::actor_config& config, PostOffice* office, GatewaySetup setup)
      : broker(config), driver_(*office, gateway_address), gateway_(std::move(setup), *this) {}

  caf::behavior make_behavior() override { return behavior_for(Inbox<Gateway>{}); }

 private:
  template <class... Messages>
  caf::behavior behavior_for(TypeList<Messages...> /*messages*/) {
    return {[this](const caf::io::new_data_msg& data) {
              if (const auto link = links_.find(data.handle); link != links_.end()) {
                step({}, [&, id = link->second](Context& context) {
                  gateway_.received(context, id, {data.buf.data(), data.buf.size()});
                });
              }
            },
            handler<Messages>()...,
            [this](const caf::io::data_transferred_msg& sent) {
              if (const auto link = links_.find(sent.handle); link != links_.end()) {
                step({}, [&, id = link->second](Context& context) {
                  gateway_.sent(context, id, sent.remaining);
                });
              }
            },
            [this](const caf::io::connection_closed_msg& closed) {
              if (const auto link = links_.extract(closed.handle)) {
                handles_.erase(link.mapped());
                step({}, [&](Context& context) { gateway_.closed_by_peer(context, link.mapped()); });
              }
            },
            [this](Delivery<Tick>& delivery) {
              step({}, [&](Context& context) { tick(gateway_, driver_, delivery.message, context); });
            }};
  }

  template <class Message>
  auto handler() {
    return [this](Delivery<Message>& delivery) {
      step(std::move(delivery.from),
           [&](Context& context) { gateway_.handle(context, std::move(delivery.message)); });
    };
  }

  void step(Origin origin, const Driver::Step& body) { run_step(*this, driver_, std::move(origin), body); }

  void adopt(LinkId link, Descriptor socket, std::size_t read_bytes) override {
    // CAF sets these only on sockets that it made. The second does not apply to a Unix socket, and fails.
    const int on = 1;
    ::fcntl(socket.get(), F_SETFL, O_NONBLOCK);
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    // A remote user's link has no heartbeat.
    ::setsockopt(socket.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
    const connection_handle handle = add_scribe(socket.release());
    configure_read(handle, caf::io::receive_policy::at_most(read_bytes));
    links_[handle] = link;
    handles_[link] = handle;
  }

  std::size_t write(LinkId link, std::string_view bytes) override {
    const connection_handle handle = handles_.at(link);
    broker::write(handle, bytes.size(), bytes.data());
    flush(handle);
    return wr_buf(handle).size();
  }

  void report_sending(LinkId link) override { ack_writes(handles_.at(link), true); }

  void set_reading(LinkId link, bool reading) override {
    reading ? read_again(handles_.at(link)) : halt(handles_.at(link));
  }

  /// CAF never reads again if `trigger` follows `halt` in one turn of its loop, so this waits for the next.
  void read_again(connection_handle handle) {
    backend().post([this, handle] { trigger(handle); });
  }

  /// CAF's own `close` waits for a peer that may never read. After `shutdown`, it reads the end of the
  /// stream and lets go of the socket.
  void close(LinkId link) override {
    const connection_handle handle = handles_.extract(link).mapped();
    links_.erase(handle);
    ::shutdown(static_cast<int>(handle.id()), SHUT_RDWR);
    read_again(handle);
  }

  Driver driver_;
  Gateway gateway_;
  std::unordered_map<connection_handle, LinkId> links_;
  std::map<LinkId, connection_handle> handles_;
};

}  // namespace

void spawn_gateway(caf::actor_system& system, PostOffice& office, GatewaySetup setup) {
  install<Dialer, DialerSetup, caf::detached>(system, office);
  caf::actor_config config{&system.middleman().backend()};
  const caf::actor broker =
      system.spawn_class<GatewayBroker, caf::no_spawn_options>(config, &office, std::move(setup));
  office.open(gateway_address, std::make_shared<TypedMailbox<Inbox<Gateway>, caf::actor>>(broker));
}

}  // namespace kettle
