#include "actors/slot/faults.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include "messages/text.hpp"

namespace kettle {
namespace {

using Scope = MachineFault::Scope;

MachineFault fault_of(Scope scope, std::string_view what, int code) {
  return {scope, system_error(what, code).message};
}

bool is_out_of_room(int code) { return code == ENOSPC || code == EDQUOT || code == EROFS; }

/// What runs the job, or moves its URLs, if that is the machine's own program.
std::optional<std::string_view> tool_for(const JobPlace& place, bool moves_urls) {
  if (moves_urls) return "its helper for URLs";
  if (runs_in_container(place.job)) return "its container runtime";
  if (is_java(place.job)) return "its Java";
  return std::nullopt;
}

}  // namespace

MachineFault sandbox_fault(const Error& error, const std::filesystem::path& sandboxes) {
  // These come of handing it to one account.
  const bool is_of_account = error.system_code == EDQUOT || error.system_code == EINVAL;
  return fault_of(is_of_account ? Scope::owner : Scope::everyone,
                  "it cannot make a sandbox in " + sandboxes.native(), error.system_code);
}

MachineFault lost_keeper_fault() { return {Scope::owner, "its keeper process was killed"}; }

std::optional<MachineFault> input_fault(const WriteFinished& written, const JobPlace& place) {
  if (!written.failure || !is_out_of_room(written.failure->system_code)) return std::nullopt;
  const double needed_kib =
      std::max(static_cast<double>(written.bytes) / 1024,
               classad::real_of("TransferInputSizeMB"_attr, place.job).value_or(0) * 1024);
  if (needed_kib > classad::real_of("Disk"_attr, place.slot).value_or(0)) return std::nullopt;
  return fault_of(Scope::owner, "it cannot keep inputs that the slot's disk should hold",
                  written.failure->system_code);
}

std::optional<MachineFault> launch_fault(const LaunchFailed& failure, const JobPlace& place,
                                         bool moves_urls) {
  const int code = failure.system_code;
  switch (failure.step) {
    case LaunchStep::keeper:
      if (code == ETIMEDOUT) return std::nullopt;
      return fault_of(Scope::everyone, "it cannot start a keeper", code);
    case LaunchStep::output:
    case LaunchStep::error:
      if (!place.transfers_files || !is_out_of_room(code)) return std::nullopt;
      return fault_of(Scope::owner, "it cannot make a file in the sandbox", code);
    case LaunchStep::execute: {
      const auto tool = tool_for(place, moves_urls);
      constexpr std::array of_the_program{ENOENT, EACCES, ENOEXEC, ELIBBAD, EIO};
      if (!tool || std::ranges::count(of_the_program, code) == 0) return std::nullopt;
      return fault_of(Scope::owner, "it cannot run " + std::string(*tool), code);
    }
    default: return std::nullopt;
  }
}

std::optional<MachineFault> container_fault(const Hold& complaint) {
  constexpr auto signs = std::to_array<std::pair<std::string_view, const char*>>({
      {"connect to the docker", "its Docker daemon cannot be reached"},
      {"connect to podman", "its Podman service cannot be reached"},
      {"no space left on device", "its container runtime has no space left"},
  });
  const std::string text = to_lower(complaint.reason);
  for (const auto& [sign, meaning] : signs) {
    if (text.find(sign) != std::string::npos) return MachineFault{Scope::owner, meaning};
  }
  return std::nullopt;
}

}  // namespace kettle
