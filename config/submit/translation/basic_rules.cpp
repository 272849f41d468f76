#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "config/submit/fault.hpp"
#include "config/submit/translation/rules.hpp"

namespace kettle::submit {
namespace {

using classad::Expr;
using classad::Name;
using classad::Value;

struct Signal {
  std::string_view name;
  int number;
};

// clang-format off
constexpr auto signals = std::to_array<Signal>({
    {"SIGHUP", SIGHUP}, {"SIGINT", SIGINT}, {"SIGQUIT", SIGQUIT}, {"SIGILL", SIGILL}, {"SIGTRAP", SIGTRAP},
    {"SIGABRT", SIGABRT}, {"SIGBUS", SIGBUS}, {"SIGFPE", SIGFPE}, {"SIGKILL", SIGKILL}, {"SIGUSR1", SIGUSR1},
    {"SIGSEGV", SIGSEGV}, {"SIGUSR2", SIGUSR2}, {"SIGPIPE", SIGPIPE}, {"SIGALRM", SIGALRM},
    {"SIGTERM", SIGTERM}, {"SIGCHLD", SIGCHLD}, {"SIGCONT", SIGCONT}, {"SIGSTOP", SIGSTOP},
    {"SIGTSTP", SIGTSTP}, {"SIGTTIN", SIGTTIN}, {"SIGTTOU", SIGTTOU}, {"SIGURG", SIGURG},
    {"SIGXCPU", SIGXCPU}, {"SIGXFSZ", SIGXFSZ}, {"SIGVTALRM", SIGVTALRM}, {"SIGPROF", SIGPROF},
    {"SIGWINCH", SIGWINCH}, {"SIGIO", SIGIO}, {"SIGSYS", SIGSYS}});
// clang-format on

std::string_view signal_name(std::string_view text) {
  for (const Signal& signal : signals) {
    if (equal_ignoring_case(text, signal.name) || whole_number(text) == signal.number) return signal.name;
  }
  refuse(quote(text) + " is no signal: write a number, or a name such as SIGTERM");
}

std::optional<Expr> direct_value(JobBuilder& job, const Command& command) {
  const auto literal = [](const auto& value) { return value ? std::optional(Expr(*value)) : std::nullopt; };
  if (command.type == ValueType::expression) return job.expression(command.name);
  if (command.type == ValueType::boolean) return literal(job.boolean(command.name));
  if (command.type == ValueType::integer) return literal(job.integer(command.name));
  const auto text = job.text(command.name);
  if (!text) return std::nullopt;
  switch (command.type) {
    case ValueType::label: return Expr(unquoted(*text));
    case ValueType::signal: return Expr(signal_name(*text));
    case ValueType::path:
      return Expr(absolute_path(text->starts_with('/') ? "" : job.string("Iwd"_attr), *text));
    case ValueType::list: {
      std::string list;
      for (const std::string_view piece : split(*text, ", \t")) append_piece(list, ",", piece);
      return Expr(list);
    }
    default: return Expr(*text);
  }
}

/// What the scheduler counts from, and the values of commands that are left unset.
void set_defaults(JobBuilder& job) {
  const ClusterFacts& facts = job.source().facts;
  job.set("MyType"_attr, "Job");
  job.set("TargetType"_attr, "Machine");
  job.set("ClusterId"_attr, facts.id.value);
  job.set("Owner"_attr, facts.owner.name);
  job.set("User"_attr, facts.owner.name + "@" + facts.submit_host.value);
  job.set("QDate"_attr, facts.submitted_at);
  job.set("EnteredCurrentStatus"_attr, facts.submitted_at);
  job.set("FileSystemDomain"_attr, facts.file_system_domain);
  job.set("ExitBySignal"_attr, false);
  job.set("LeaveJobInQueue"_attr, false);
}

constexpr std::string_view counts =
    "JobPrio NumJobStarts NumJobCompletions NumRestarts NumCkpts NumSystemHolds CurrentHosts ExitStatus "
    "CommittedTime CommittedSlotTime CumulativeSlotTime TotalSuspensions LastSuspensionTime "
    "CumulativeSuspensionTime CommittedSuspensionTime";
constexpr std::string_view amounts =
    "Rank RemoteWallClockTime RemoteUserCpu RemoteSysCpu CumulativeRemoteUserCpu CumulativeRemoteSysCpu";

Rule start_at(const Value& zero, std::string_view attributes) {
  Rule rule = make_rule(nullptr, attributes);
  rule.apply = [zero, names = rule.outputs](JobBuilder& job) {
    for (const Name name : names) job.set(name, zero);
  };
  return rule;
}

void set_submit_file(JobBuilder& job) {
  const Macro* file = job.source().macros.find("SUBMIT_FILE");
  if (file != nullptr && !file->value.empty()) job.set("JobSubmitFile"_attr, file->value);
}

Universe universe_named(std::string_view name) {
  const auto* known = std::ranges::find_if(universes, [&name](const NamedUniverse& each) {
    return equal_ignoring_case(name, each.name) || whole_number(name) == static_cast<int>(each.universe);
  });
  if (equal_ignoring_case(name, "standard")) refuse("the standard universe is gone: use vanilla");
  if (known == universes.end()) refuse(quote(name) + " is no universe. Most jobs want vanilla");
  return known->universe;
}

void set_remote_universe(JobBuilder& job) {
  if (const auto name = job.text("remote_universe")) {
    job.set("Remote_JobUniverse"_attr, static_cast<int>(universe_named(*name)));
  }
}

void set_universe(JobBuilder& job) {
  const Universe universe = universe_named(job.text("universe").value_or("vanilla"));
  job.set("JobUniverse"_attr, static_cast<int>(universe));
  if (universe != Universe::vanilla) job.set("KillSig"_attr, "SIGTERM");
}

void set_folder(JobBuilder& job) {
  const std::string& directory = job.source().description.directory;
  const auto folder = job.text("initialdir");
  job.set("Iwd"_attr, folder ? absolute_path(directory, *folder) : directory);
}

}  // namespace

Rule make_rule(void (*apply)(JobBuilder&), std::string_view outputs) {
  Rule rule{.apply = apply};
  for (const std::string_view name : split(outputs, " ")) rule.outputs.push_back(Name::built_in(name));
  return rule;
}

std::vector<Rule> first_rules() {
  return {
      make_rule(set_defaults,
                "MyType TargetType ClusterId Owner User QDate EnteredCurrentStatus FileSystemDomain "
                "ExitBySignal LeaveJobInQueue"),
      start_at(0, counts),
      start_at(0.0, amounts),
      make_rule(set_submit_file, "JobSubmitFile"),
      make_rule(set_universe, "JobUniverse KillSig"),
      make_rule(set_remote_universe, "Remote_JobUniverse"),
      make_rule(set_folder, "Iwd"),
  };
}

Rule direct_rule(const Command& command) {
  const Name attribute = Name::built_in(command.attribute);
  const auto apply = [&command, attribute](JobBuilder& job) {
    if (auto value = direct_value(job, command)) job.set(attribute, std::move(*value));
  };
  return {apply, {attribute}};
}

}  // namespace kettle::submit
