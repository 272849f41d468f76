#pragma once

// TLS 1.3 between nodes. Each has a key and a self-signed certificate of its own making, and both ends show
// theirs. There is no authority: what a fingerprint may do is settled by the handshake inside.

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "messages/error.hpp"
#include "messages/ids.hpp"

struct ssl_ctx_st;
struct ssl_st;

namespace kettle {

class Identity {
 public:
  /// Reads the key and certificate in `file`, or makes them and saves them there.
  static Result<Identity> load_or_make(const std::filesystem::path& file);

  [[nodiscard]] const Fingerprint& fingerprint() const { return fingerprint_; }

 private:
  friend class TlsSession;
  Identity() = default;

  std::shared_ptr<ssl_ctx_st> context_;
  Fingerprint fingerprint_;
};

/// One end of a connection, with no socket: bytes are passed in and taken out.
class TlsSession {
 public:
  enum class Side : std::uint8_t { dialler, listener };

  TlsSession(const Identity& identity, Side side);

  /// Takes bytes from the peer, advances the handshake, and returns any text that they complete.
  Result<std::string> decrypt(std::string_view received);
  /// Only once `established`.
  void encrypt(std::string_view text);
  /// What must now be sent to the peer.
  std::string take_output();

  [[nodiscard]] bool established() const;
  /// Only once `established`.
  [[nodiscard]] Fingerprint peer_fingerprint() const;

 private:
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

/// From the system's generator.
std::string random_bytes(std::size_t count);

}  // namespace kettle
