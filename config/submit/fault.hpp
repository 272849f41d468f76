#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "messages/error.hpp"

namespace kettle::submit {

/// A mistake in a description. It is thrown only within this folder, and leaves it as an `Error`.
struct Fault : std::runtime_error {
  Fault(ErrorCode kind, const std::string& cause) : std::runtime_error(cause), code(kind) {}

  [[nodiscard]] Error to_error() const { return {code, key.empty() ? what() : key + ": " + what()}; }

  ErrorCode code;
  /// The key at fault, if there is one.
  std::string key;
};

[[noreturn]] inline void refuse(const std::string& cause) { throw Fault(ErrorCode::invalid_input, cause); }

[[noreturn]] inline void refuse_excess(const std::string& cause) {
  throw Fault(ErrorCode::limit_exceeded, cause);
}

template <class T>
T or_refuse(Result<T> result) {
  if (!result) throw Fault(result.error().code, result.error().message);
  return std::move(*result);
}

}  // namespace kettle::submit
