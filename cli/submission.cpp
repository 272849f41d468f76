#include "cli/submission.hpp"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <filesystem>
#include <random>
#include <thread>

#include "cli/submit/local_host.hpp"
#include "runtime/platform/host.hpp"

namespace kettle::cli {
namespace {

using namespace std::chrono_literals;

/// How long a node may take to come back, and how often to look.
constexpr auto patience = 10s;
constexpr auto pause = 100ms;

std::uint64_t random_bits() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(1)(source);
}

std::vector<SubmitCommand> predefined_macros(std::time_t now) {
  std::tm local{};
  ::localtime_r(&now, &local);
  std::vector<SubmitCommand> macros = {{"YEAR", std::to_string(local.tm_year + 1900)},
                                       {"MONTH", fmt::format("{:02}", local.tm_mon + 1)},
                                       {"DAY", fmt::format("{:02}", local.tm_mday)}};
  const classad::Ad system = platform::describe_system();
  for (const classad::Name name : {"OpSysAndVer"_attr, "OpSysVer"_attr, "OpSysMajorVer"_attr}) {
    const classad::Value value = classad::evaluate(name, system);
    if (!value.is_undefined()) macros.push_back({std::string(name.text()), classad::to_plain_text(value)});
  }
  return macros;
}

}  // namespace

submit::ClusterFacts local_facts(ClusterId id) {
  platform::HostFacts host = platform::host_facts();
  const passwd* account = ::getpwuid(::geteuid());  // NOLINT(concurrency-mt-unsafe): there is one thread
  return {
      .id = id,
      .owner = {account != nullptr ? account->pw_name : std::to_string(::geteuid()), ::geteuid(),
                ::getegid()},
      .submit_host = {std::move(host.name)},
      .submitted_at = std::time(nullptr),
      .file_system_domain = std::move(host.file_system_domain),
      .arch = std::move(host.arch),
      .opsys = std::move(host.opsys),
  };
}

Result<Submission> prepare_submission(const submit::Request& request, Console& console) {
  std::error_code failure;
  LocalHost host(std::filesystem::current_path(failure));
  if (failure) return fail(system_error("the current folder", failure.value()));
  submit::Circumstances circumstances{.facts = local_facts(ClusterId{1}), .seed = random_bits()};
  circumstances.predefined = predefined_macros(circumstances.facts.submitted_at);
  std::vector<std::string> warnings;
  auto reading = submit::read_submit_file(request, circumstances, host, warnings);
  for (const std::string& warning : warnings) console.note(warning);
  return reading;
}

Result<Submitted> send_submission(const Submission& submission, Client& client, const Home& home) {
  const std::string token = fmt::format("{:016x}{:016x}", random_bits(), random_bits());
  const auto is_lost = [](const auto& result) {
    return !result && result.error().code == ErrorCode::unavailable;
  };
  auto submitted = client.submit(submission.description, token);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (is_lost(submitted) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(pause);
    auto again = Client::connect(home);
    if (!again) continue;
    client = std::move(*again);
    submitted = client.submit(submission.description, token);
  }
  if (is_lost(submitted)) {
    submitted.error().message +=
        ". The jobs may or may not be queued: look with `kettle q` before submitting again";
  }
  return submitted;
}

}  // namespace kettle::cli
