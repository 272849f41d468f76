#include "runtime/client/client.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <thread>

#include "messages/handshake.hpp"
#include "runtime/platform/unix_socket.hpp"

namespace kettle {
namespace {

/// Well under a frame, so that there is room for the statement or item that passes it.
constexpr std::size_t part_bytes = std::size_t{1} << 20;

constexpr int welcome_seconds = 10;

Error connection_lost() { return {ErrorCode::unavailable, "the connection to the node was lost"}; }

/// Cuts statements and items into parts that each fit a frame.
std::vector<StageSubmission> split(std::vector<QueueStatement> statements, const ItemList& items) {
  std::vector<StageSubmission> parts(1);
  std::size_t bytes = 0;
  for (QueueStatement& statement : statements) {
    if (bytes > part_bytes) {
      parts.emplace_back();
      bytes = 0;
    }
    bytes += memory_bytes(statement);
    parts.back().statements.push_back(std::move(statement));
  }
  for (std::size_t sent = 0; sent < items.size(); sent += parts.back().items.size()) {
    if (sent > 0) parts.emplace_back();
    parts.back().items = items.chunk(sent, part_bytes);
  }
  return parts;
}

}  // namespace

Result<Client> Client::connect(const Home& home) {
  if (home.is_remote()) return connect_remote(home);
  auto socket = platform::connect_unix(home.socket());
  if (!socket) {
    const int cause = socket.error().system_code;
    if (cause != ENOENT && cause != ECONNREFUSED) return fail(socket.error());
    return fail(
        ErrorCode::unavailable,
        fmt::format("no node is up in {}. Start one with `kettle up`, or set KETTLE_HOME to the folder of "
                    "one that is running.",
                    home.folder().native()));
  }
  Client client(std::move(*socket));
  const auto greeted = client.greet(
      Hello{},
      fmt::format("the node in {} has not answered for {} seconds. If it is stuck, `kettle down` ends it.",
                  home.folder().native(), welcome_seconds));
  if (!greeted) return fail(greeted.error());
  return client;
}

Result<Client> Client::connect_as_job(const std::filesystem::path& socket) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  for (auto pause = 5ms;; pause = std::min(pause * 2, 500ms)) {
    auto connected = platform::connect_unix(socket);
    if (!connected)
      return fail(ErrorCode::unavailable, "cannot reach the job's worker: " + connected.error().message);
    Client client(std::move(*connected));
    const auto greeted = client.greet(Hello{}, "the job's worker does not answer");
    if (greeted) return client;
    if (greeted.error().code != ErrorCode::unavailable || std::chrono::steady_clock::now() > deadline)
      return fail(greeted.error());
    std::this_thread::sleep_for(pause);
  }
}

Result<NodeName> Client::greet(const Hello& hello, std::string if_frozen) {
  if (auto sent = write_frame({}, hello); !sent) return fail(sent.error());
  // No request goes to a node that is frozen, since it would be carried out long after it seemed to fail.
  pollfd answer{descriptor(), POLLIN, 0};
  if (::poll(&answer, 1, welcome_seconds * 1000) == 0)
    return fail(ErrorCode::unavailable, std::move(if_frozen));
  return receive<Hello>().map([](const Welcome& welcome) { return welcome.name; });
}

Result<Submitted> Client::submit(ClusterDescription description, std::string token) {
  std::vector<StageSubmission> parts = split(std::move(description.statements), description.items);
  description.statements = std::move(parts.back().statements);
  description.items = std::move(parts.back().items);
  parts.pop_back();
  for (StageSubmission& part : parts) {
    if (auto staged = call(std::move(part)); !staged) return fail(staged.error());
  }
  return call(Submit{std::move(token), std::move(description)});
}

Result<> Client::send_any(const std::any& request) {
  last_request_ = last_request_.next();
  return write_frame(last_request_, request);
}

Result<std::any> Client::receive_any() {
  for (;;) {
    auto frame = read_frame();
    if (!frame) return fail(frame.error());
    const bool is_reply = frame->header.request == last_request_;
    // An error that answers no request is about the link itself.
    auto* error = std::any_cast<Error>(&frame->message);
    if (error != nullptr && (is_reply || frame->header.request == RequestId{}))
      return fail(std::move(*error));
    if (is_reply) return std::move(frame->message);
  }
}

Result<> Client::write_frame(RequestId request, const std::any& message) {
  const auto frame = pack_frame({.request = request}, message);
  if (!frame) return fail(frame.error());
  for (std::string_view rest = *frame; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    // The node has closed the link. What it said first, or else the loss, is for the reply to report.
    if (sent < 0) return errno == EPIPE || errno == ECONNRESET ? Result<>{} : fail(connection_lost());
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return {};
}

Result<Frame> Client::read_frame() {
  std::array<char, 131072> block;
  for (;;) {
    auto frame = frames_.next();
    if (!frame) return fail(frame.error());
    if (frame->has_value()) return std::move(**frame);
    const ssize_t count = ::recv(socket_.get(), block.data(), block.size(), 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return fail(connection_lost());
    frames_.append({block.data(), static_cast<std::size_t>(count)});
  }
}

}  // namespace kettle
