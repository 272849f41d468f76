#include "actors/slot/container_runtimes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "config/submit/words.hpp"
#include "messages/classad/evaluate.hpp"

namespace kettle {
namespace {

using Kind = ContainerRuntime::Kind;
using Words = std::vector<std::string>;

constexpr std::string_view registry_prefix = "docker://";
/// The longest line that an engine's client reads from a file of variables.
constexpr std::size_t max_line_bytes = 65000;

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

/// All three runtimes read `--mount` as a line of CSV.
std::string mount_option(const Container::Mount& mount) {
  const auto field = [](std::string_view key, const std::string& value) {
    std::string quoted = fmt::format("\"{}=", key);
    for (const char c : value) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
  };
  return fmt::format("--mount=type=bind,{},{}{}", field("source", mount.outside),
                     field("destination", mount.inside), mount.read_only ? ",readonly" : "");
}

std::string_view name_of(std::string_view variable) { return variable.substr(0, variable.find('=')); }

tl::unexpected<Error> refuse_variable(std::string_view name, std::string_view why) {
  return fail(ErrorCode::unsupported, fmt::format("The variable {} cannot be passed into the container: {}",
                                                  submit::quote(name), why));
}

bool fits_a_line(std::string_view variable) {
  std::string text(variable);
  // Tabs and a terminal's escapes do no harm there.
  std::erase_if(text, [](char c) { return c > 0 && c < ' ' && c != '\n' && c != '\r'; });
  return variable.size() <= max_line_bytes && printable(text) == text;
}

/// The client has the node's rights, so the job's variables go in a file, where they cannot act on it.
Result<> pass_variables(ProcessSpec& spec, const Container& container) {
  for (const std::string& variable : container.environment) {
    const std::string_view name = name_of(variable);
    // The container has only its own GPUs, under other numbers.
    if (name == "CUDA_VISIBLE_DEVICES" && !container.gpus.empty()) continue;
    if (!submit::is_name(name)) return refuse_variable(name, "its name is not plain");
    if (!fits_a_line(variable)) {
      return refuse_variable(name,
                             "Podman and Docker take only one line of text, under 65,000 bytes. "
                             "Leave it out, or send its value in a file");
    }
    spec.engine->settings += variable + '\n';
  }
  spec.arguments.push_back(fmt::format("--env-file={}", engine_settings_path));
  return {};
}

/// An engine follows a mount's path with its own rights, and no check beforehand can stop a user from
/// changing where a path of theirs leads.
Result<> check_mounts(const Container& container, const JobPlace& place) {
  if (!place.tools.container.value().node_is_root || place.account.uid == 0) return {};
  for (const Container::Mount& mount : container.mounts) {
    const std::filesystem::path& path = mount.outside;
    if (path == place.sandbox || path == place.tools.chirp || path == place.tools.job_socket) continue;
    return fail(
        ErrorCode::unsupported,
        fmt::format(
            "{} cannot be mounted in the container, since the machine's engine runs as root. Have the "
            "job's files sent to it, with should_transfer_files = YES",
            submit::quote(path.native())));
  }
  return {};
}

Words limit_options(const ProcessLimits& limits) {
  Words options;
  // An engine's shares are 1,024 where the kernel's weight is 100.
  if (limits.cpu_weight > 0)
    options.push_back(fmt::format("--cpu-shares={}", limits.cpu_weight * 1024 / 100));
  if (limits.cpu_cap > 0) options.push_back(fmt::format("--cpus={}", limits.cpu_cap));
  std::string cores;
  for (const std::uint32_t core : limits.cores) submit::append_piece(cores, ",", std::to_string(core));
  if (!cores.empty()) options.push_back("--cpuset-cpus=" + cores);
  if (limits.memory_mib == 0) return options;
  // The second counts memory and swap together, so there is no swap.
  append(options, {fmt::format("--memory={}m", limits.memory_mib),
                   fmt::format("--memory-swap={}m", limits.memory_mib)});
  return options;
}

Words gpu_options(const std::string& gpus, bool is_podman) {
  if (gpus.empty()) return {};
  if (!is_podman) return {fmt::format("--gpus=\"device={}\"", gpus)};
  Words options;
  for (const std::string_view gpu : submit::split(gpus, ","))
    options.push_back(fmt::format("--device=nvidia.com/gpu={}", gpu));
  return options;
}

/// Sandboxes of different nodes on one machine may have the same name, but not the same path.
std::string container_name(const std::filesystem::path& sandbox) {
  return fmt::format("kettle-{}-{:x}", sandbox.filename().native(),
                     std::hash<std::string>{}(sandbox.native()));
}

}  // namespace

Result<ProcessSpec> through_apptainer(ProcessSpec spec, const Container& container, const JobPlace& place) {
  const std::string& sandbox = place.sandbox.native();
  // In the docker universe, a program is an argument of the image's entry point.
  const bool uses_entry_point =
      container.program.empty() ||
      (classad::boolean_of("WantDocker"_attr, place.job).value_or(false) && !container.overrides_entry_point);
  Words& words = spec.arguments;
  words = {spec.program, "--silent",
           "--nocolor",  uses_entry_point ? "run" : "exec",
           "--contain",  "--cleanenv",
           "--no-eval",  "--no-privs",
           "--home",     sandbox + ':' + container.view.sandbox.native(),
           "--workdir",  sandbox,
           "--pwd",      container.view.folder};
  // The first is the sandbox, which is mounted as the home.
  std::transform(container.mounts.begin() + 1, container.mounts.end(), std::back_inserter(words),
                 mount_option);
  if (!container.gpus.empty()) words.emplace_back("--nv");
  if (container.always_pull) words.emplace_back("--disable-cache");
  if (!place.tools.container->jobs_have_fuse) words.emplace_back("--unsquash");
  if (container.network == "none") {
    append(words, {"--net", "--network", "none"});
  } else if (!submit::is_one_of(container.network, "host bridge") && !container.network.empty()) {
    return fail(ErrorCode::unsupported,
                "docker_network_type: Apptainer has no network " + submit::quote(container.network));
  }
  append(words, {"--", container.image});
  if (!container.program.empty()) words.push_back(container.program);
  append(words, container.arguments);

  const bool is_singularity = place.tools.container->program.filename().native().starts_with("singularity");
  for (const std::string& variable : container.environment) {
    // One such name would make it drop all the others.
    if (!submit::is_identifier(name_of(variable)))
      return refuse_variable(name_of(variable), "its name is not one that a shell takes");
    spec.environment.push_back((is_singularity ? "SINGULARITYENV_" : "APPTAINERENV_") + variable);
  }
  append(spec.environment, {"HOME=" + sandbox, "TMPDIR=" + sandbox});
  const Account& account = place.account;
  spec.passwd_entry =
      fmt::format("{}:x:{}:{}::{}:/bin/sh", submit::is_identifier(account.name) ? account.name : "job",
                  account.uid, account.gid, sandbox);
  return spec;
}

Result<ProcessSpec> through_engine(ProcessSpec spec, const Container& container, const JobPlace& place) {
  const ContainerRuntime& runtime = place.tools.container.value();
  const bool is_podman = runtime.kind == Kind::podman;
  if (!container.image.starts_with(registry_prefix)) {
    return fail(ErrorCode::unsupported, "The image " + submit::quote(container.image) +
                                            " needs Apptainer, which the machine does not use");
  }
  if (auto checked = check_mounts(container, place); !checked) return fail(checked.error());
  const std::string name = container_name(place.sandbox);
  spec.engine = {.cleanup = {spec.program, "rm", "--force", "--volumes", name}};
  if (is_podman) spec.engine->cleanup.insert(spec.engine->cleanup.end() - 1, "--time=0");

  Words& words = spec.arguments;
  // Without an init, the job would be process 1, which ignores the signals that it does not handle.
  // It gets no further groups: an engine looks even a number up as a name, in the job's own image.
  words = {spec.program,
           "run",
           "--rm",
           "--name=" + name,
           "--init",
           "--interactive",
           "--quiet",
           "--log-driver=none",
           "--cap-drop=ALL",
           "--security-opt=no-new-privileges",
           fmt::format("--user={}:{}", place.account.uid, place.account.gid)};
  if (is_podman) words.emplace_back("--http-proxy=false");
  if (is_podman && !runtime.node_is_root) words.emplace_back("--userns=keep-id");
  // They are for the job, and not for the client.
  append(words, limit_options(std::exchange(spec.limits, {})));
  append(words, gpu_options(container.gpus, is_podman));
  std::ranges::transform(container.mounts, std::back_inserter(words), mount_option);
  words.push_back("--workdir=" + container.view.folder.native());
  // A later line wins, so the job may name another.
  spec.engine->settings = fmt::format("HOME={}\n", container.view.sandbox.native());
  if (auto passed = pass_variables(spec, container); !passed) return fail(passed.error());
  if (!container.network.empty()) words.push_back("--network=" + container.network);
  if (container.always_pull) words.emplace_back("--pull=always");
  if (container.overrides_entry_point && !container.program.empty()) words.emplace_back("--entrypoint=");

  // Without the prefix, Podman would take a name such as `oci:x` for a path on the machine.
  append(words, {"--", container.image.substr(is_podman ? 0 : registry_prefix.size())});
  if (!container.program.empty()) words.push_back(container.program);
  append(words, container.arguments);
  return spec;
}

}  // namespace kettle
