#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <optional>
#include <stdexcept>

#include "messages/frame.hpp"
#include "runtime/files/descriptor.hpp"
#include "runtime/link/tls.hpp"
#include "tests/pool/fixture.hpp"

namespace kettle::testing {

/// The other end of a link to a real node, spoken frame by frame.
class Peer {
 public:
  explicit Peer(Descriptor socket) : socket_(std::move(socket)) {}

  void start_tls(const Identity& identity) {
    tls_.emplace(identity, TlsSession::Side::dialler);
    do {
      write_raw(tls_->take_output());
    } while (!tls_->established() && read_more());
  }

  void write(std::string_view bytes) {
    if (tls_) tls_->encrypt(bytes);
    write_raw(tls_ ? tls_->take_output() : bytes);
  }

  void send_with(const FrameHeader& header, const std::any& message) {
    write(pack_frame(header, message).value());
  }

  void send(const std::any& message, std::uint64_t request = 0) {
    write(pack_frame({{request}}, message).value());
  }

  /// Nothing once the node has closed the link.
  std::optional<Frame> receive(std::string_view skipped = "KeysRevoked") {
    for (;;) {
      auto frame = frames_.next().value();
      if (frame && frame->type != "Heartbeat" && frame->type != skipped) return frame;
      if (!frame && !read_more()) return std::nullopt;
    }
  }

  template <class Message>
  Message expect() {
    return std::any_cast<Message>(receive().value().message);
  }

  /// Passes over all that comes before it.
  template <class Message>
  Message await() {
    for (;;) {
      const Frame frame = receive({}).value();
      if (const auto* message = std::any_cast<Message>(&frame.message)) return *message;
    }
  }

 private:
  void write_raw(std::string_view bytes) const {
    ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  bool read_more() {
    pollfd readable{socket_.get(), POLLIN, 0};
    if (::poll(&readable, 1, std::chrono::milliseconds(patience).count()) != 1)
      throw std::runtime_error("the node is silent");
    std::array<char, 65536> block;
    const ssize_t count = ::recv(socket_.get(), block.data(), block.size(), 0);
    if (count <= 0) return false;
    const std::string_view bytes(block.data(), count);
    frames_.append(tls_ ? tls_->decrypt(bytes).value() : bytes);
    return true;
  }

  Descriptor socket_;
  std::optional<TlsSession> tls_;
  FrameReader frames_;
};

}  // namespace kettle::testing
