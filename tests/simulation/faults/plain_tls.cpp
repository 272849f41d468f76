// Linked in place of `runtime/link/tls.cpp`, whose handshakes would take longer than all the rest of a seed.
// Each end sends a line with its fingerprint, and then plain text. `simulation_test` has the real thing.

#include <utility>

#include "runtime/link/crypto.hpp"
#include "runtime/link/tls.hpp"

struct ssl_st {
  std::string output;
  std::string peer_line;
};

namespace kettle {

Result<Identity> Identity::load_or_make(const std::filesystem::path& file) {
  Identity identity;
  identity.fingerprint_ = {sha256(file.filename().native())};
  return identity;
}

TlsSession::TlsSession(const Identity& identity, Side /*side*/)
    : ssl_(new ssl_st{identity.fingerprint().value + "\n"}, [](ssl_st* state) { delete state; }) {}

Result<std::string> TlsSession::decrypt(std::string_view received) {
  for (; !received.empty() && !established(); received.remove_prefix(1)) ssl_->peer_line += received.front();
  return std::string(received);
}

void TlsSession::encrypt(std::string_view text) { ssl_->output += text; }

std::string TlsSession::take_output() { return std::exchange(ssl_->output, {}); }

bool TlsSession::established() const { return ssl_->peer_line.ends_with('\n'); }

Fingerprint TlsSession::peer_fingerprint() const {
  return {ssl_->peer_line.substr(0, ssl_->peer_line.size() - 1)};
}

}  // namespace kettle
