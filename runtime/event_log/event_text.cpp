#include "runtime/event_log/event_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <iterator>

#include "messages/text.hpp"

namespace kettle {
namespace {

struct Body {
  /// HTCondor's number for the kind of event.
  int code;
  /// Whole lines. All but the first are indented, so none can pass for the start or end of an event.
  std::string text;
};

std::string one_line(std::string_view text) {
  constexpr std::size_t max_bytes = 2000;
  return printable(text.substr(0, max_bytes));
}

std::string reason_line(std::string_view reason) {
  return reason.empty() ? "" : fmt::format("\t{}\n", one_line(reason));
}

std::string local_time(UnixSeconds time) {
  const std::time_t seconds = time;
  std::tm parts{};
  ::localtime_r(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S", &parts)};
}

/// A worker reports these, so they may be anything.
std::string days_and_time(double seconds) {
  constexpr double max_seconds = 2e9;
  const auto whole = static_cast<std::int64_t>(seconds > 0 ? std::min(seconds, max_seconds) : 0);
  return fmt::format("{} {:02}:{:02}:{:02}", whole / 86400, whole / 3600 % 24, whole / 60 % 60, whole % 60);
}

std::string usage_lines(const Usage& usage, std::string_view span) {
  return fmt::format(
      "\t\tUsr {0}, Sys {1}  -  {2} Remote Usage\n"
      "\t\tUsr 0 00:00:00, Sys 0 00:00:00  -  {2} Local Usage\n",
      days_and_time(usage.user_seconds), days_and_time(usage.system_seconds), span);
}

std::string bytes_lines(std::uint64_t sent, std::uint64_t received, std::string_view span) {
  return fmt::format("\t{0}  -  {2} Bytes Sent By Job\n\t{1}  -  {2} Bytes Received By Job\n", sent, received,
                     span);
}

std::string exit_lines(const ExitStatus& exit) {
  if (const auto* killed = std::get_if<KilledBy>(&exit)) {
    return fmt::format("\t(0) Abnormal termination (signal {})\n\t(0) No core file\n", killed->signal);
  }
  return fmt::format("\t(1) Normal termination (return value {})\n", std::get<ExitedWith>(exit).code);
}

std::optional<Body> body_of(std::monostate /*unknown*/) { return std::nullopt; }

std::optional<Body> body_of(const JobSubmitted& event) {
  return Body{0, fmt::format("Job submitted from host: <{}>\n", one_line(event.submit_host.value))};
}

std::optional<Body> body_of(const JobExecuting& event) {
  return Body{1, fmt::format("Job executing on host: <{}>\n\tSlotName: {}\n", one_line(event.machine.value),
                             one_line(event.slot))};
}

std::optional<Body> body_of(const JobEvicted& event) {
  std::string text = "Job was evicted.\n";
  text += event.exit ? "\t(0) Job terminated and was requeued\n" : "\t(0) CPU times\n";
  text += usage_lines(event.usage, "Run") + bytes_lines(0, 0, "Run");
  if (event.exit) text += exit_lines(*event.exit);
  if (!event.reason.empty()) text += fmt::format("\tReason: {}\n", one_line(event.reason));
  return Body{4, std::move(text)};
}

std::optional<Body> body_of(const JobTerminated& event) {
  std::string text = "Job terminated.\n" + exit_lines(event.exit);
  for (const char* span : {"Run", "Total"}) text += usage_lines(event.usage, span);
  for (const char* span : {"Run", "Total"}) text += bytes_lines(event.output_bytes, event.input_bytes, span);
  if (!event.exception.empty()) text += fmt::format("\tUncaught exception: {}\n", one_line(event.exception));
  return Body{5, std::move(text)};
}

std::optional<Body> body_of(const JobAborted& event) {
  return Body{9, "Job was aborted.\n" + reason_line(event.reason)};
}

std::optional<Body> body_of(const JobHeld& event) {
  const Hold& hold = event.hold;
  return Body{12, fmt::format("Job was held.\n{}\tCode {} Subcode {}\n",
                              reason_line(hold.reason.empty() ? "Reason unspecified" : hold.reason),
                              static_cast<int>(hold.code), hold.subcode)};
}

std::optional<Body> body_of(const JobReleased& event) {
  return Body{13, "Job was released.\n" + reason_line(event.reason)};
}

std::optional<Body> body_of(const JobSuspended& event) {
  return Body{10, fmt::format("Job was suspended.\n\tNumber of processes actually suspended: {}\n",
                              event.process_count)};
}

std::optional<Body> body_of(const JobContinued& /*event*/) { return Body{11, "Job was unsuspended.\n"}; }

/// HTCondor's reader wants a name and an address in these two.
std::optional<Body> body_of(const JobDisconnected& event) {
  return Body{22, fmt::format("Job disconnected, attempting to reconnect\n"
                              "    Its submit host and its machine lost touch\n"
                              "    Trying to reconnect to {0} <{0}>\n",
                              one_line(event.machine.value))};
}

std::optional<Body> body_of(const JobReconnected& event) {
  return Body{23,
              fmt::format("Job reconnected to {0}\n    startd address: <{0}>\n    starter address: <{0}>\n",
                          one_line(event.machine.value))};
}

/// The note is the rest of the first line. HTCondor's reader takes one that is just the end mark for the end
/// of the event.
std::optional<Body> body_of(const JobNoted& event) {
  const std::string note = one_line(trim(event.text));
  return Body{8, (note == "..." ? ". . ." : note) + '\n'};
}

}  // namespace

std::optional<EventText> EventText::of(const JobEvent& event) {
  const auto body = std::visit([](const auto& detail) { return body_of(detail); }, event.detail);
  if (!body) return std::nullopt;
  return EventText(body->code,
                   fmt::format("{} {}{}", local_time(event.time), body->text, event_end.substr(1)));
}

std::string_view EventText::for_job(JobId job) {
  text_.clear();
  fmt::format_to(std::back_inserter(text_), "{:03} ({:03}.{:03}.000) ", code_, job.cluster.value, job.proc);
  return text_ += after_id_;
}

}  // namespace kettle
