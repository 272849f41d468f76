#include "runtime/process/keeper/wire.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>

namespace kettle::keeper {
namespace {

/// Above the 6 MiB that Linux allows arguments and environment together.
constexpr std::size_t max_payload_bytes = 8 << 20;

}  // namespace

tl::expected<std::string, LaunchFailed> encode_launch(const Launch& launch) {
  const ProcessSpec& spec = launch.spec;
  std::string payload;
  std::optional<LaunchFailed> refusal;
  const auto add = [&](const std::string& text, LaunchStep step) {
    if (text.find('\0') != std::string::npos) refusal = LaunchFailed{step, EINVAL};
    if (payload.size() + text.size() > max_payload_bytes) refusal = LaunchFailed{step, E2BIG};
    if (!refusal) payload.append(text).push_back('\0');
  };
  for (const gid_t group : spec.account.groups) payload.append(bytes_of(group));
  add(spec.program, LaunchStep::execute);
  add(spec.folder, LaunchStep::folder);
  add(spec.input, LaunchStep::input);
  add(spec.output, LaunchStep::output);
  add(spec.error, LaunchStep::error);
  for (const std::string& argument : spec.arguments) add(argument, LaunchStep::execute);
  for (const std::string& variable : spec.environment) add(variable, LaunchStep::execute);
  if (refusal) return tl::make_unexpected(*refusal);

  const Order order = LaunchOrder{launch.lease_ends,          spec.account.uid,      spec.account.gid,
                                  spec.account.groups.size(), spec.arguments.size(), payload.size()};
  return std::string(bytes_of(order)) + payload;
}

Command decode_launch(const LaunchOrder& order, char* payload) {
  const char* const end = payload + order.payload_bytes;
  Command command{.uid = order.uid, .gid = order.gid, .groups = std::vector<gid_t>(order.group_count)};
  for (gid_t& group : command.groups) {
    std::memcpy(&group, payload, sizeof group);
    payload += sizeof group;
  }
  const auto next_string = [&] { return std::exchange(payload, payload + std::strlen(payload) + 1); };
  command.program = next_string();
  command.folder = next_string();
  command.input = next_string();
  command.output = next_string();
  command.error = next_string();
  while (command.arguments.size() < order.argument_count) command.arguments.push_back(next_string());
  while (payload < end) command.environment.push_back(next_string());
  command.arguments.push_back(nullptr);
  command.environment.push_back(nullptr);
  return command;
}

bool receive_more(int socket, std::string& received) {
  std::array<char, 8192> block;
  const ssize_t size = ::recv(socket, block.data(), block.size(), MSG_DONTWAIT);
  if (size < 0) return errno == EAGAIN || errno == EINTR;
  received.append(block.data(), static_cast<std::size_t>(size));
  return size > 0;
}

}  // namespace kettle::keeper
