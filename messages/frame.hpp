#pragma once

// A frame is a length, as four bytes with the most significant first, and then that many bytes of msgpack:
//
//   {"type": "Submit", "request": 7, "to": 0, "from": 0, "body": {...}}
//
// The type decides which kind of actor it is for. `to` and `from` are instances, and a reply repeats
// `request`. A number that is left out is 0.

#include <any>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "messages/error.hpp"
#include "messages/protocol.hpp"

namespace kettle {

inline constexpr std::size_t frame_prefix_bytes = 4;
inline constexpr std::size_t max_frame_bytes = std::size_t{8} << 20;

struct FrameHeader {
  RequestId request;
  Instance to;
  Instance from;
  bool operator==(const FrameHeader&) const = default;
};

struct Frame {
  FrameHeader header;
  std::string type;
  /// Empty if this version does not know the type, or the peer may not send it.
  std::any message;
  /// `client` for a reply or the handshake.
  ActorKind for_kind = ActorKind::client;
  /// Who may send it.
  Roles senders = Roles::none;
};

/// The frame with its length. It fails if that would be over the limit, or the message has no wire form.
Result<std::string> pack_frame(const FrameHeader& header, const std::any& message);

/// Reads a frame from which the length has been taken. Given the peer's roles, it leaves unread a message
/// that the peer may not send, because reading an ad takes room in the table of attribute names for good.
Result<Frame> unpack_frame(std::string_view payload, std::optional<Roles> peer = std::nullopt);

/// Cuts a stream of bytes into frames.
class FrameReader {
 public:
  void append(std::string_view bytes);
  /// The next frame, once all of it is here. One longer than `max_bytes` fails as soon as its length is.
  Result<std::optional<Frame>> next(std::size_t max_bytes = max_frame_bytes,
                                    std::optional<Roles> peer = std::nullopt);
  [[nodiscard]] std::size_t unread() const { return buffer_.size() - consumed_; }

 private:
  std::string buffer_;
  std::size_t consumed_ = 0;
};

}  // namespace kettle
