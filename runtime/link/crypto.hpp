#pragma once

// Pure functions, so logic may use them.

#include <string>
#include <string_view>

#include "messages/handshake.hpp"

namespace kettle {

std::string to_hex(std::string_view bytes);
/// These give hexadecimal.
std::string sha256(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view bytes);

Ticket sign_ticket(std::string_view key, const NodeName& bearer, const Fingerprint& fingerprint,
                   UnixSeconds expires);
bool is_good(const Ticket& ticket, std::string_view key, const Fingerprint& fingerprint, UnixSeconds now);

}  // namespace kettle
