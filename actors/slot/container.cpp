#include "actors/slot/container.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/slot/container_runtimes.hpp"
#include "config/submit/words.hpp"
#include "messages/classad/evaluate.hpp"

namespace kettle {
namespace {

namespace fs = std::filesystem;
using Kind = ContainerRuntime::Kind;

constexpr std::size_t max_complaint_bytes = 1000;

std::string text_of(classad::Name name, const classad::Ad& job) {
  return classad::string_of(name, job).value_or("");
}
bool wants(classad::Name name, const classad::Ad& job) {
  return classad::boolean_of(name, job).value_or(false);
}

/// It begins with a letter or a digit, so it is no option.
bool is_word_of(std::string_view text, std::string_view punctuation) {
  const auto is_plain = [](char c) { return submit::is_letter(c) || submit::is_digit(c); };
  return !text.empty() && is_plain(text.front()) && std::ranges::all_of(text, [&](char c) {
    return is_plain(c) || punctuation.find(c) != std::string_view::npos;
  });
}

Result<std::string> registry_image(std::string_view name) {
  if (equal_ignoring_case(submit::url_scheme(name), "docker")) name.remove_prefix(name.find("://") + 3);
  if (!is_word_of(name, "._-/:@[]"))
    return fail(ErrorCode::invalid_input, submit::quote(name) + " is not the name of a Docker image");
  return "docker://" + std::string(name);
}

Result<std::string> image_of(const JobPlace& place) {
  if (const auto name = classad::string_of("DockerImage"_attr, place.job)) return registry_image(*name);
  if (const auto sent = classad::string_of("ContainerImageFullPath"_attr, place.job))
    return place.input_path(*sent).native();
  const std::string image = text_of("ContainerImage"_attr, place.job);
  const std::string_view scheme = submit::url_scheme(image);
  if (image.empty() || equal_ignoring_case(scheme, "docker")) return registry_image(image);
  return scheme.empty() ? (place.paths.folder / image).native() : image;
}

void add_program(Container& container, const JobPlace& place) {
  container.program = text_of("Cmd"_attr, place.job);
  // One that is not transferred is in the image.
  if (container.program.empty() || !classad::boolean_of("TransferExecutable"_attr, place.job).value_or(true))
    return;
  const fs::path& program = place.paths.program;
  const fs::path way = program.lexically_normal().lexically_relative(place.paths.folder.lexically_normal());
  if (!way.empty() && *way.begin() != "..") {
    container.program = container.view.folder / way;
    return;
  }
  // Under its own path, it could hide a file of the image.
  container.program = "/.kettle" / program.filename();
  container.mounts.push_back({program, container.program, true});
}

Result<Container> container_for(ProcessSpec& spec, const JobPlace& place, const JobView& view) {
  auto image = image_of(place);
  if (!image) return fail(image.error());
  Container container{
      .image = std::move(*image),
      .view = view,
      .mounts = {{place.sandbox, view.sandbox}},
      .arguments = {spec.arguments.begin() + 1, spec.arguments.end()},
      .environment = std::move(spec.environment),
      .network = text_of("DockerNetworkType"_attr, place.job),
      .gpus = text_of("AssignedGPUs"_attr, place.slot),
      .always_pull = equal_ignoring_case(text_of("DockerPullPolicy"_attr, place.job), "always"),
      .overrides_entry_point = wants("DockerOverrideEntrypoint"_attr, place.job)};
  if (!container.network.empty() && !is_word_of(container.network, "._-")) {
    return fail(ErrorCode::invalid_input,
                "docker_network_type: " + submit::quote(container.network) + " is not the name of a network");
  }
  if (!place.transfers_files) container.mounts.push_back({place.paths.folder, view.folder});
  if (wants("WantIOProxy"_attr, place.job)) {
    for (const fs::path& path : {place.tools.chirp, place.tools.job_socket})
      container.mounts.push_back({path, path, true});
  }
  add_program(container, place);
  // `getenv = true` brings the functions that bash has exported, under names that no runtime takes.
  std::erase_if(container.environment,
                [](const std::string& variable) { return variable.starts_with("BASH_FUNC_"); });
  return container;
}

/// How a runtime begins the message with which it gives up. Apptainer pads it, as a job's own is unlikely to
/// be.
std::string_view complaint_mark(Kind kind) {
  return kind == Kind::apptainer ? "FATAL:   " : kind == Kind::podman ? "Error: " : "docker: ";
}

}  // namespace

Result<JobView> view_in_container(const JobPlace& place) {
  const fs::path target = fs::path(text_of("ContainerTargetDir"_attr, place.job)).lexically_normal();
  if (target.empty()) return JobView{place.sandbox, place.paths.folder};
  if (target.is_relative() || !target.has_relative_path() ||
      target.native().find_first_of(":\n") != std::string::npos) {
    return fail(ErrorCode::invalid_input,
                "container_target_dir must be an absolute path below /, with no colon, not " +
                    submit::quote(target.native()));
  }
  const fs::path folder = target.has_filename() ? target : target.parent_path();
  return JobView{place.transfers_files ? folder : place.sandbox, folder};
}

Result<ProcessSpec> in_container(ProcessSpec spec, const JobPlace& place, const JobView& view) {
  const auto& runtime = place.tools.container;
  if (!runtime)
    return fail(ErrorCode::unsupported,
                "The machine has no Apptainer, Podman or Docker to run the job's image");
  const auto container = container_for(spec, place, view);
  if (!container) return fail(container.error());
  spec.program = runtime->program;
  spec.environment = runtime->environment;
  spec.environment.push_back("_CONDOR_SCRATCH_DIR=" + place.sandbox.native());
  return runtime->kind == Kind::apptainer ? through_apptainer(std::move(spec), *container, place)
                                          : through_engine(std::move(spec), *container, place);
}

bool may_not_have_started(const classad::Ad& job, const Toolset& tools, const ExitStatus& exit) {
  const auto* exited = std::get_if<ExitedWith>(&exit);
  return exited != nullptr && tools.container &&
         exited->code == (tools.container->kind == Kind::apptainer ? 255 : 125) && runs_in_container(job);
}

std::optional<Hold> container_start_failure(const Toolset& tools, std::string_view error_tail,
                                            const NodeName& machine) {
  if (!tools.container) return std::nullopt;
  const std::string mark = '\n' + std::string(complaint_mark(tools.container->kind));
  const std::string text = '\n' + std::string(error_tail);
  const std::size_t at = text.rfind(mark);
  if (at == std::string::npos) return std::nullopt;
  const std::string_view rest = std::string_view(text).substr(at + mark.size(), max_complaint_bytes);
  return Hold{HoldCode::cannot_execute, 0,
              fmt::format("Cannot start the container on {}: {}: {}", machine.value,
                          tools.container->program.filename().native(),
                          printable(trim(rest.substr(0, rest.find('\n')))))};
}

}  // namespace kettle
