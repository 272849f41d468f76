#include "runtime/process/capture.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "messages/text.hpp"
#include "runtime/files/descriptor.hpp"

namespace kettle {
namespace {

constexpr std::size_t most_bytes = std::size_t{1} << 20;
constexpr std::size_t most_bytes_quoted = 300;

Result<pid_t> spawn(std::vector<std::string>& arguments, const Descriptor& output) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
    ::posix_spawn_file_actions_adddup2(&actions, output.get(), stream);
  pid_t pid = 0;
  const int error = ::posix_spawn(&pid, pointers.front(), &actions, nullptr, pointers.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail(system_error(arguments.front(), error));
  return pid;
}

/// Nothing if the end did not come in time, or within the bound.
std::optional<std::string> read_to_end(const Descriptor& input, Instant deadline) {
  std::string text;
  std::array<char, 4096> buffer{};
  while (text.size() <= most_bytes) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - BootClock::now()).count();
    pollfd source{input.get(), POLLIN};
    if (left <= 0 || ::poll(&source, 1, static_cast<int>(left)) <= 0) break;
    const ssize_t count = ::read(input.get(), buffer.data(), buffer.size());
    if (count <= 0) return text;
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return std::nullopt;
}

}  // namespace

Result<std::string> output_of(std::vector<std::string> arguments, Duration limit) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail(system_error("pipe", errno));
  const Descriptor input{ends[0]};
  const auto pid = spawn(arguments, Descriptor{ends[1]});
  if (!pid) return fail(pid.error());
  auto text = read_to_end(input, BootClock::now() + limit);
  if (!text) ::kill(*pid, SIGKILL);
  int status = 0;
  // One that hangs in a driver may not die, even of that.
  ::waitpid(*pid, &status, text ? 0 : WNOHANG);
  if (!text) return fail(ErrorCode::unavailable, arguments.front() + " did not finish");
  if (status == 0) return std::move(*text);
  return fail(ErrorCode::system, fmt::format("{} failed: {}", arguments.front(),
                                             printable(trim(text->substr(0, most_bytes_quoted)))));
}

}  // namespace kettle
