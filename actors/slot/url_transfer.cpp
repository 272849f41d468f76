#include "actors/slot/url_transfer.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <charconv>
#include <map>

#include "config/submit/job_text.hpp"
#include "messages/text.hpp"
#include "runtime/url/request.hpp"

namespace kettle {
namespace {

constexpr const char* stall_seconds = "120";
constexpr const char* first_pause_milliseconds = "500";

/// The job's own, for its proxy, its certificates and what its plug-ins need. Its libraries are not the
/// helper's.
std::vector<std::string> environment_for(const JobPlace& place) {
  std::map<std::string, std::string> variables{{"TMPDIR", place.sandbox}};
  for (const auto& [name, value] : submit::environment_of(place.job).value_or(submit::NamedValues{})) {
    if (!name.starts_with("LD_") && !name.starts_with("_KETTLE_")) variables[name] = value;
  }
  variables["_CONDOR_SCRATCH_DIR"] = place.sandbox;
  variables["_CONDOR_JOB_AD"] = place.sandbox / ".job.ad";
  variables["_CONDOR_MACHINE_AD"] = place.sandbox / ".machine.ad";
  for (const auto& [scheme, program] : place.tools.plugins) {
    variables[std::string(url_plugin_prefix) + scheme] = program;
  }
  std::vector<std::string> environment;
  for (const auto& [name, value] : variables) environment.push_back(name + "=" + value);
  return environment;
}

Error failure_in(const ExitStatus& exit, std::string_view report) {
  if (const auto* killed = std::get_if<KilledBy>(&exit)) {
    return {ErrorCode::system, fmt::format("kettle-url was killed by signal {}", killed->signal),
            128 + killed->signal};
  }
  const std::int32_t code = std::get<ExitedWith>(exit).code;
  if (code == url_failure_unreported) return system_error("the sandbox", ENOSPC);

  report = trim(report);
  const std::string_view line = report.substr(report.rfind('\n') + 1);
  std::int32_t subcode = 0;
  const auto [rest, error] = std::from_chars(line.data(), line.data() + line.size(), subcode);
  if (code == url_failure_reported && error == std::errc()) {
    return {ErrorCode::system, printable(trim({rest, line.data() + line.size()})), subcode};
  }
  return {ErrorCode::system,
          fmt::format("kettle-url exited with code {}{}{}", code, line.empty() ? "" : ": ", printable(line)),
          code};
}

}  // namespace

std::size_t urls_in_one_run(std::span<const UrlFile> files) {
  // Half of what Linux allows by default, which leaves the rest for the job's own variables.
  constexpr std::size_t max_bytes = 1 << 20;
  constexpr std::size_t bytes_around_each = 40;
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < files.size() && bytes < max_bytes; ++count) {
    bytes += files[count].url.size() + files[count].name.size() + bytes_around_each;
  }
  return count;
}

ProcessSpec url_transfer_spec(UrlDirection direction, std::span<const UrlFile> files, const JobPlace& place) {
  ProcessSpec spec;
  spec.program = place.tools.url_helper;
  spec.arguments = {spec.program, direction == UrlDirection::fetch ? "fetch" : "send", stall_seconds,
                    first_pause_milliseconds};
  spec.environment = environment_for(place);
  std::size_t number = 0;
  for (const UrlFile& file : files) {
    spec.environment.push_back(fmt::format("{}{}={} {} {}{}", url_file_prefix, number++,
                                           file.optional ? url_flag_optional : '-', file.name.size(),
                                           file.name, file.url));
  }
  spec.folder = place.sandbox;
  spec.error = place.sandbox / url_report_name;
  spec.account = place.account;
  return spec;
}

Hold url_transfer_hold(UrlDirection direction, const ExitStatus& exit, std::string_view report,
                       const NodeName& machine) {
  const bool fetching = direction == UrlDirection::fetch;
  const Error failure = failure_in(exit, report);
  return {fetching ? HoldCode::input_transfer : HoldCode::output_transfer, failure.system_code,
          fmt::format("{} ({} on {})", failure.message,
                      fetching ? "fetching the job's input" : "sending the job's output", machine.value)};
}

}  // namespace kettle
