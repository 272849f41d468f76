#include "cli/node/invitation_input.hpp"

#include <unistd.h>

#include "messages/text.hpp"
#include "messages/typed_text.hpp"
#include "runtime/platform/peek.hpp"

namespace kettle::cli {
namespace {

constexpr std::size_t max_invitation_bytes = 4096;
/// For `kettle invite` at the other end of a pipe.
constexpr std::chrono::seconds time_to_arrive(2);

}  // namespace

bool is_invitation_waiting() {
  const std::string text = platform::peek(STDIN_FILENO, max_invitation_bytes, time_to_arrive);
  return trim(without_byte_order_mark(text)).starts_with("kettle://");
}

Result<std::string> read_invitation(Console& console) {
  const bool typed = ::isatty(STDIN_FILENO) == 1;
  if (typed) console.note("Paste the line that `kettle invite` printed:");
  std::string text;
  for (char next = 0; ::read(STDIN_FILENO, &next, 1) == 1; text += next) {
    if (next == '\n' && (typed || !trim(text).empty())) break;
    if (text.size() == max_invitation_bytes) {
      return fail(ErrorCode::limit_exceeded, "what is on standard input is too long to be an invitation");
    }
  }
  return std::string(trim(text));
}

}  // namespace kettle::cli
