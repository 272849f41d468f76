#include "cli/wait/event_parser.hpp"

#include <algorithm>
#include <charconv>

#include "messages/text.hpp"
#include "messages/typed_text.hpp"

namespace kettle::cli {
namespace {

/// Takes a number, and the text `then` that must follow it.
bool take_number(std::string_view& rest, std::uint32_t& number, std::string_view then) {
  const auto read = std::from_chars(rest.data(), rest.data() + rest.size(), number);
  rest.remove_prefix(static_cast<std::size_t>(read.ptr - rest.data()));
  if (read.ec != std::errc{} || !rest.starts_with(then)) return false;
  rest.remove_prefix(then.size());
  return true;
}

/// "005 (012.003.000) ...". An event of a whole cluster has "-01" for its proc, and reads as proc 1 of it.
std::optional<LoggedEvent> parse_header(std::string_view line) {
  LoggedEvent event;
  std::uint32_t code = 0;
  if (!take_number(line, code, " (") || !take_number(line, event.job.cluster.value, ".")) return std::nullopt;
  if (line.starts_with('-')) line.remove_prefix(1);
  if (!take_number(line, event.job.proc, ".")) return std::nullopt;
  event.code = static_cast<EventCode>(code);
  return event;
}

}  // namespace

Result<> EventParser::feed(std::string_view bytes, const std::function<void(const LoggedEvent&)>& take) {
  while (!bytes.empty()) {
    const std::size_t end = std::min(bytes.find('\n'), bytes.size());
    line_ += bytes.substr(0, std::min(end, max_event_bytes - line_.size()));
    // The mark counts before its newline has come, since a log may lack the last one.
    if (event_ && line_.starts_with("...")) {
      take(*event_);
      event_.reset();
    }
    if (end == bytes.size()) break;
    if (auto read = read_line(line_); !read) return read;
    line_.clear();
    bytes.remove_prefix(end + 1);
  }
  return {};
}

std::optional<LoggedEvent> EventParser::unfinished() const { return event_ ? event_ : parse_header(line_); }

Result<> EventParser::read_line(std::string_view line) {
  line = without_byte_order_mark(line);
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (auto begun = parse_header(line)) {
    event_ = std::move(begun);
    is_log_ = true;
  }
  if (!is_log_ && !trim(line).empty()) {
    return fail(ErrorCode::invalid_input,
                "not an event log in the text format: its first line begins no event");
  }
  if (event_ && event_->text.size() < max_event_bytes) event_->text.append(line).append("\n");
  return {};
}

}  // namespace kettle::cli
