#include <fmt/core.h>

#include <csignal>
#include <thread>

#include "cli/framework/verb.hpp"
#include "cli/node/node_process.hpp"
#include "messages/node.hpp"
#include "messages/text.hpp"
#include "runtime/client/client.hpp"

namespace kettle::cli {
namespace {

using namespace std::chrono_literals;

/// Over twice what a healthy node takes at worst.
constexpr std::chrono::seconds patience = 30s;
constexpr std::chrono::seconds patience_at_once = 8s;
/// Jobs that end together make one line.
constexpr Duration report_interval = 250ms;

/// Whether the signal made the node go.
Result<bool> stop_with(int signal, const Home& home, pid_t pid, Duration limit) {
  if (::kill(pid, signal) != 0 && errno != ESRCH) {
    const int error = errno;
    if (error == EPERM) {
      return fail(
          ErrorCode::permission_denied,
          fmt::format("only root, or the user who runs the node in {}, may stop it", home.folder().native()));
    }
    return fail(system_error(fmt::format("cannot stop the node in {}", home.folder().native()), error));
  }
  return wait_until_gone(home, pid, limit);
}

Result<> stop(const Home& home, pid_t pid, bool at_once, Console& console) {
  const std::chrono::seconds limit = at_once ? patience_at_once : patience;
  auto gone = stop_with(at_once ? SIGQUIT : SIGTERM, home, pid, limit);
  if (gone && !*gone) {
    console.note(fmt::format("The node has not stopped after {} s; killing it.", limit.count()));
    gone = stop_with(SIGKILL, home, pid, patience);
  }
  if (!gone) return fail(gone.error());
  if (!*gone) return fail(ErrorCode::system, fmt::format("the node, process {}, is still there", pid));
  return {};
}

/// "2 jobs running here (1.0 from ash, 1.1 from ash)", or nothing if there are none.
std::string describe(const UnfinishedJobs& jobs, std::string_view where, std::string_view other_end) {
  if (jobs.count == 0) return "";
  std::string details;
  for (const std::string& example : jobs.examples) details += (details.empty() ? "" : ", ") + example;
  if (!details.empty() && jobs.count > jobs.examples.size()) details += ", ...";
  return fmt::format(
      "{} {} {}{}{}", jobs.count, jobs.count == 1 ? "job" : "jobs", where,
      details.empty() ? "" : " (" + details + ")",
      jobs.cut_off == 0 ? "" : fmt::format(", {} with its {} out of reach", jobs.cut_off, other_end));
}

std::string describe(const NodeDraining& state) {
  const std::string here = describe(state.running_here, "running here", "submit host");
  const std::string started = describe(state.started_from_here, "started from here", "machine");
  return printable(here + (here.empty() || started.empty() ? "" : ", and ") + started);
}

Result<> drain(const Home& home, Console& console) {
  auto client = Client::connect(home);
  if (!client) return fail(client.error());
  for (std::optional<NodeDraining> seen;; std::this_thread::sleep_for(report_interval)) {
    auto state = client->call(DrainNode{seen});
    if (!state && state.error().code == ErrorCode::unavailable)
      return fail(ErrorCode::unavailable, "the node went down before it had drained");
    if (!state) return fail(state.error());
    if (state->is_over()) return {};
    if (!seen) console.print("Draining. It goes on if this is interrupted; `kettle down` cuts it short.\n");
    if (seen != *state) console.print("Waiting for " + describe(*state) + ".\n");
    console.flush();
    seen = std::move(*state);
  }
}

Result<int> run(const Arguments& arguments, Console& console) {
  if (arguments.has("drain") && arguments.has("now"))
    return fail(ErrorCode::invalid_input,
                "give --drain, which waits for jobs, or --now, which kills them, but not both");
  const Home home = Home::for_finding();
  const std::string folder = printable(home.folder().native());
  const auto node = running_node(home);
  if (!node) return fail(node.error());
  if (!*node && home.is_remote()) {
    return fail(ErrorCode::unsupported,
                fmt::format("commands in {} go to a node on another host, which can be stopped only there",
                            home.folder().native()));
  }
  if (!*node) {
    console.print(fmt::format("No node is up in {}.\n", folder));
    return exit_success;
  }
  if (auto drained = arguments.has("drain") ? drain(home, console) : Result<>{}; !drained)
    return fail(drained.error());
  if (auto stopped = stop(home, **node, arguments.has("now"), console); !stopped)
    return fail(stopped.error());
  console.print(fmt::format("Stopped the node in {}.\n", folder));
  return exit_success;
}

}  // namespace

Verb down_verb() {
  return {
      .name = "down",
      .summary = "Stop the node, and return when it has gone.",
      .usage = "[OPTIONS]",
      .description =
          "Jobs that are running on this node get their soft kill signal and five seconds, and run again "
          "later. Jobs "
          "that it started on other nodes run on for their lease, and are taken back at the next start. The "
          "queue is "
          "kept in every case.\n\n"
          "A harsher `kettle down` overtakes a gentler one. A node that has not stopped after 30 seconds, or "
          "8 with "
          "`--now`, is killed. It is no error if none is up.",
      .options = {{"drain", 0, "",
                   "Start no more jobs, and first wait for those that run here or were started from here."},
                  {"now", 0, "", "Kill the jobs that are running on this node at once."}},
      .examples = {{"kettle down --drain", "Stop without losing any work."}},
      .run = run,
  };
}

}  // namespace kettle::cli
