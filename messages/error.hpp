#pragma once

#include <cstdint>
#include <string>
#include <tl/expected.hpp>
#include <utility>

#include "messages/fields.hpp"

namespace kettle {

/// The numbers are part of the wire format.
enum class ErrorCode : std::uint8_t {
  internal = 0,
  invalid_input = 1,
  limit_exceeded = 2,
  not_found = 3,
  permission_denied = 4,
  unsupported = 5,
  unknown_message = 6,
  unavailable = 7,
  system = 8,
};

/// Why something failed. It is also the reply to any request that is refused.
struct Error {
  ErrorCode code = ErrorCode::internal;
  /// For a person to read. It names the file, path or value at fault.
  std::string message;
  /// The errno behind it, or 0.
  std::int32_t system_code = 0;
  /// The type of the message that was turned away unread, if one was.
  std::string refused;
  KETTLE_MESSAGE(Error, code, message, system_code, refused)
};

template <class T = void>
using Result = tl::expected<T, Error>;

inline tl::unexpected<Error> fail(Error error) { return tl::unexpected<Error>(std::move(error)); }

inline tl::unexpected<Error> fail(ErrorCode code, std::string message) {
  return fail(Error{code, std::move(message)});
}

/// "`what`: No such file or directory".
Error system_error(std::string_view what, int system_code);

}  // namespace kettle
