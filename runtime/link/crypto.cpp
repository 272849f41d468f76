#include "runtime/link/crypto.hpp"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <stdexcept>

namespace kettle {
namespace {

const unsigned char* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* unsigned_buffer(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

}  // namespace

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  for (const unsigned char byte : bytes) hex.append({digits[byte >> 4], digits[byte & 15]});
  return hex;
}

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (SHA256(unsigned_data(bytes), bytes.size(), unsigned_buffer(digest)) == nullptr) {
    throw std::runtime_error("OpenSSL has no SHA-256");
  }
  return to_hex(digest);
}

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), unsigned_data(bytes), bytes.size(),
           unsigned_buffer(digest), nullptr) == nullptr) {
    throw std::runtime_error("OpenSSL has no HMAC");
  }
  return to_hex(digest);
}

Ticket sign_ticket(std::string_view key, const NodeName& bearer, const Fingerprint& fingerprint,
                   UnixSeconds expires) {
  return {bearer, expires,
          hmac_sha256(key, fingerprint.value + " " + std::to_string(expires) + " " + bearer.value)};
}

bool is_good(const Ticket& ticket, std::string_view key, const Fingerprint& fingerprint, UnixSeconds now) {
  const std::string expected = sign_ticket(key, ticket.bearer, fingerprint, ticket.expires).signature;
  return now <= ticket.expires && ticket.signature.size() == expected.size() &&
         CRYPTO_memcmp(ticket.signature.data(), expected.data(), expected.size()) == 0;
}

}  // namespace kettle
