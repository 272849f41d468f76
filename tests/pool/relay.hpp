#pragma once

#include <csignal>
#include <stdexcept>

#include "tests/pool/fixture.hpp"

namespace kettle::testing {

/// Stands between a node and those that dial it, counts the bytes that pass either way, and can stall and cut
/// their links.
class Relay {
 public:
  /// `node` must be started with `setting()`, and then `connect` called.
  explicit Relay(const Node& node) : node_(node), command_(start_line(), folder_.path(), node.home()) {
    if (!eventually([&] { return command_.out().ends_with('\n'); })) throw std::runtime_error(command_.err());
  }

  [[nodiscard]] std::string setting() const {
    return "public_address = '127.0.0.1:" + lines_of(command_.out()).at(0) + "'\n";
  }
  void connect() const { std::filesystem::copy_file(node_.home().chosen_port(), folder_ / "target"); }

  [[nodiscard]] std::uint64_t bytes() const { return std::stoull(folder_.read("count")); }

  /// Nothing more passes once `bytes` has come to this.
  void stall_at(std::uint64_t total) const {
    folder_.write("limit", std::to_string(total));
    order(SIGUSR1);
  }
  /// Closes every link, and ends a stall.
  void cut() const { order(SIGUSR2); }

 private:
  static constexpr const char* program = R"(
import contextlib, math, os, signal, socket, threading

total = 0
limit = math.inf
links: list[socket.socket] = []
lock = threading.Condition()
count = os.open("count", os.O_WRONLY | os.O_CREAT, 0o644)
os.pwrite(count, b"0", 0)

def close(end: socket.socket) -> None:
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)

def pump(source: socket.socket, sink: socket.socket) -> None:
    global total
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 18):
            with lock:
                lock.wait_for(lambda: total < limit)
                if source not in links:
                    break
                total += len(data)
                os.pwrite(count, b"%20d" % total, 0)
            sink.sendall(data)
    close(sink)

def serve() -> None:
    while True:
        near = listener.accept()[0]
        try:
            far = socket.create_connection(("127.0.0.1", int(open("target").read())))
        except OSError:
            near.close()
            continue
        for ends in ((near, far), (far, near)):
            links.append(ends[0])
            ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=pump, args=ends).start()

orders = {signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, orders)
listener = socket.create_server(("127.0.0.1", 0))
threading.Thread(target=serve).start()
print(listener.getsockname()[1], flush=True)
while order := signal.sigwait(orders):
    with lock:
        limit = int(open("limit").read()) if order == signal.SIGUSR1 else math.inf
        if order == signal.SIGUSR2:
            for end in links.copy():
                links.remove(end)
                close(end)
        lock.notify_all()
    print("done", flush=True)
)";

  [[nodiscard]] std::string start_line() const {
    return "exec python3 " + folder_.write("relay.py", program).native();
  }

  void order(int signal) const {
    const std::size_t before = command_.out().size();
    command_.signal(signal);
    if (!eventually([&] { return command_.out().size() > before && command_.out().ends_with('\n'); }))
      throw std::runtime_error(command_.err());
  }

  const Node& node_;
  TemporaryFolder folder_;
  Command command_;
};

}  // namespace kettle::testing
