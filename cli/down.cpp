#include <fmt/core.h>

#include <csignal>

#include "cli/framework/verb.hpp"
#include "cli/node/node_process.hpp"
#include "messages/text.hpp"

namespace kettle::cli {
namespace {

/// Twice what a healthy node takes at worst.
constexpr std::chrono::seconds patience(30);

/// Whether the signal made the node go.
Result<bool> stop_with(int signal, const Home& home, pid_t pid) {
  if (::kill(pid, signal) != 0 && errno != ESRCH) {
    const int error = errno;
    return fail(system_error(fmt::format("cannot stop the node in {}", home.folder().native()), error));
  }
  return wait_until_gone(home, pid, patience);
}

Result<int> run(const Arguments& /*arguments*/, Console& console) {
  const Home home = Home::for_finding();
  const std::string folder = printable(home.folder().native());
  const auto node = running_node(home);
  if (!node) return fail(node.error());
  if (!*node) {
    console.print(fmt::format("No node is up in {}.\n", folder));
    return exit_success;
  }
  const pid_t pid = **node;
  auto gone = stop_with(SIGTERM, home, pid);
  if (gone && !*gone) {
    console.note(fmt::format("The node has not stopped after {} s; killing it.", patience.count()));
    gone = stop_with(SIGKILL, home, pid);
  }
  if (!gone) return fail(gone.error());
  if (!*gone) return fail(ErrorCode::system, fmt::format("the node, process {}, is still there", pid));
  console.print(fmt::format("Stopped the node in {}.\n", folder));
  return exit_success;
}

}  // namespace

Verb down_verb() {
  return {
      .name = "down",
      .summary = "Stop the node, and return when it has gone.",
      .description =
          "The queue is kept, and jobs that were running on this node run again later. A node that has not "
          "stopped after 30 seconds is killed. It is no error if none is up.",
      .run = run,
  };
}

}  // namespace kettle::cli
