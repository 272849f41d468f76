#pragma once

// What a launcher and its keepers say to one another over a socket pair. They come from one build and run on
// one machine, so structs travel as they lie in memory. The end of the stream dismisses the keeper.

#include <sys/types.h>

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "runtime/platform/spawn.hpp"
#include "runtime/process/protocol.hpp"

namespace kettle::keeper {

/// The keeper's only argument. Change it with any struct that travels, so that a node which was upgraded
/// while it ran is refused rather than misunderstood.
constexpr const char* wire_version = "wire-1";

constexpr int channel_descriptor = platform::first_helper_descriptor;
constexpr int lock_descriptor = channel_descriptor + 1;

/// It is followed by `payload_bytes`: the groups, then the strings, each ended by a zero.
struct LaunchOrder {
  Instant lease_ends;
  uid_t uid = 0;
  gid_t gid = 0;
  std::size_t group_count = 0;
  std::size_t argument_count = 0;
  std::size_t payload_bytes = 0;
};

using Order = std::variant<LaunchOrder, StopProcess, ExtendLease>;
using Report = std::variant<LaunchFailed, ProcessStarted, ProcessEnded>;

/// A `ProcessSpec` as system calls take it. It points into the payload that it was decoded from.
struct Command {
  const char* program = nullptr;
  const char* folder = nullptr;
  const char* input = nullptr;
  const char* output = nullptr;
  const char* error = nullptr;
  /// Both end with a null.
  std::vector<char*> arguments;
  std::vector<char*> environment;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

/// Refuses a string with a zero byte in it, and more text than any exec would take.
tl::expected<std::string, LaunchFailed> encode_launch(const Launch& launch);
Command decode_launch(const LaunchOrder& order, char* payload);

static_assert(std::is_trivially_copyable_v<Order> && std::is_trivially_copyable_v<Report>);

template <class Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The value that `bytes` begins with, once all of it has come.
template <class Plain>
std::optional<Plain> peek(std::string_view bytes) {
  if (bytes.size() < sizeof(Plain)) return std::nullopt;
  Plain value;
  std::memcpy(static_cast<void*>(&value), bytes.data(), sizeof value);
  return value;
}

/// Appends what the socket has now. False at the end of the stream.
bool receive_more(int socket, std::string& received);

}  // namespace kettle::keeper
