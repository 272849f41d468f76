// Any bytes from a peer either give frames or are refused, and a message that was read can be sent on.

#include <cstdint>
#include <cstdlib>

#include "messages/frame.hpp"

namespace {

void check(const kettle::Frame& frame) {
  if (!frame.message.has_value()) return;
  const auto packed = kettle::pack_frame(frame.header, frame.message);
  if (!packed) std::abort();
  const auto again = kettle::unpack_frame(std::string_view(*packed).substr(kettle::frame_prefix_bytes));
  if (!again || again->type != frame.type || again->header != frame.header) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  // A mutation seldom keeps the length right, so the payload is tried without it too.
  if (const auto frame = kettle::unpack_frame(bytes)) check(*frame);

  kettle::FrameReader reader;
  for (const std::string_view half : {bytes.substr(0, size / 2), bytes.substr(size / 2)}) {
    reader.append(half);
    for (;;) {
      const auto frame = reader.next();
      if (!frame) return 0;
      if (!frame->has_value()) break;
      check(**frame);
    }
  }
  return 0;
}
