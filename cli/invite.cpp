#include <fmt/core.h>

#include "cli/framework/verb.hpp"
#include "config/host_port.hpp"
#include "messages/registrar.hpp"
#include "runtime/client/client.hpp"

namespace kettle::cli {
namespace {

Result<Invite> request_from(const Arguments& arguments) {
  Invite request;
  if (arguments.has("role")) request.roles = Roles::none;
  for (const std::string& role : arguments.values("role")) {
    if (role != "execute" && role != "submit") {
      return fail(ErrorCode::invalid_input, fmt::format("--role is execute or submit, not \"{}\"", role));
    }
    request.roles = request.roles | (role == "submit" ? Roles::submit : Roles::execute);
  }
  if (const auto text = arguments.value("address")) {
    const auto address = parse_host_port(*text);
    if (!address) return fail(ErrorCode::invalid_input, "--address: " + address.error().message);
    if (address->port == 0) return fail(ErrorCode::invalid_input, "--address: no one can dial port 0");
    request.address = to_string(*address);
  }
  return request;
}

Result<int> run(const Arguments& arguments, Console& console) {
  const auto request = request_from(arguments);
  if (!request) return fail(request.error());
  auto client = Client::connect(Home::for_finding());
  if (!client) return fail(client.error());
  const auto reply = client->call(*request);
  if (!reply) return fail(reply.error());
  // An invitation has no character that JSON escapes.
  console.print(arguments.has("json") ? fmt::format("{{\"invitation\": \"{}\"}}\n", reply->invitation)
                                      : reply->invitation + "\n");
  return exit_success;
}

}  // namespace

Verb invite_verb() {
  return {
      .name = "invite",
      .summary = "Print the line with which another machine joins this pool.",
      .usage = "[OPTIONS]",
      .description =
          "Run it on a manager that was started with `--listen`, as root or as the node's user. The line "
          "holds the manager's address, its certificate's fingerprint and a secret. Whoever has it can join, "
          "so pass it on as you would a password.",
      .options = {{"role", 0, "ROLE",
                   "What the new node may be: execute (the default) or submit. Repeat for both."},
                  {"address", 0, "HOST:PORT", "Where others reach the manager, if not where it listens."},
                  {"json", 0, "", "Print it as JSON."}},
      .examples = {{"kettle invite | ssh worker kettle join", "Add the machine `worker` to this pool."},
                   {"kettle invite --role submit > submit.invitation", "Invite a submit host."}},
      .run = run,
  };
}

}  // namespace kettle::cli
