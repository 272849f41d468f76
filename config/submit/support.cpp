#include "config/submit/support.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "config/submit/job_text.hpp"
#include "config/submit/universe.hpp"
#include "config/submit/words.hpp"

namespace kettle::submit {
namespace {

using classad::Ad;
using classad::Name;

/// Refused unless their attribute is absent or a constant false.
constexpr std::string_view refused_commands =
    "container_image docker_image periodic_hold periodic_release periodic_remove periodic_vacate "
    "allowed_job_duration allowed_execute_duration checkpoint_exit_code checkpoint_destination "
    "max_materialize max_idle concurrency_limits deferral_time cron_minute cron_hour cron_day_of_month "
    "cron_month cron_day_of_week retry_request_memory retry_request_memory_max output_destination "
    "output_directory transfer_plugins public_input_files remote_initialdir mount_under_scratch "
    "encrypt_execute_directory skip_if_dataflow noop_job primary_unix_group use_x509userproxy x509userproxy "
    "use_scitokens scitokens_file use_oauth_services";

/// Refused through another command's attribute.
constexpr std::string_view refused_variants = "concurrency_limits_expr retry_request_memory_increase";

constexpr std::string_view ignored_commands =
    "notification stream_input stream_output stream_error leave_in_queue accounting_group "
    "accounting_group_user nice_user max_transfer_input_mb max_transfer_output_mb copy_to_spool manifest "
    "remove_kill_sig hold_kill_sig kill_sig_timeout max_job_retirement_time job_lease_duration "
    "keep_claim_idle next_job_start_delay job_machine_attrs match_list_length log_xml dagman_log "
    "job_ad_information_attrs ulog_execute_attrs starter_debug starter_log coresize stack_size run_as_owner "
    "want_io_proxy want_job_networking";

struct Refusal {
  std::string_view command;
  Name attribute;
};

const std::vector<Refusal>& refusals() {
  static const auto all = [] {
    std::vector<Refusal> found;
    for (const std::string_view name : split(refused_commands, " ")) {
      found.push_back({name, Name::built_in(find_command(name)->attribute)});
    }
    return found;
  }();
  return all;
}

std::array<Refusal, 3> attributes_with_paths() {
  return {{{"transfer_input_files", "TransferInput"_attr},
           {"transfer_output_remaps", "TransferOutputRemaps"_attr},
           {"input", "In"_attr}}};
}

tl::unexpected<Error> lacks(std::string_view command, std::string_view feature) {
  return fail(ErrorCode::unsupported, fmt::format("{}: Kettle does not support {}", command, feature));
}

bool asks_for_something(const classad::Expr* expr) {
  if (expr == nullptr) return false;
  const classad::Value* literal = expr->literal();
  return literal == nullptr || !(literal->is_undefined() || *literal == classad::Value(false) ||
                                 is_one_of(literal->as_string().value_or("true"), "false"));
}

Result<> check_transfers(const Ad& job) {
  const std::string when = classad::string_of("WhenToTransferOutput"_attr, job).value_or("ON_EXIT");
  if (!equal_ignoring_case(when, "ON_EXIT")) return lacks("when_to_transfer_output", printable(when));
  for (const Refusal& each : attributes_with_paths()) {
    const classad::Value value = classad::evaluate(each.attribute, job);
    const std::string_view paths = value.as_string().value_or("");
    if (paths.find("://") == std::string_view::npos) continue;
    for (const std::string_view path : split(paths, ",;=")) {
      if (!url_scheme(path).empty()) return lacks(each.command, "transferring a URL, such as " + quote(path));
    }
  }
  return {};
}

}  // namespace

Result<> check_supported(const Ad& job) {
  const auto universe = static_cast<Universe>(
      classad::integer_of("JobUniverse"_attr, job).value_or(static_cast<int>(Universe::vanilla)));
  if (universe != Universe::vanilla)
    return lacks("universe", fmt::format("the {} universe", name_of(universe)));
  for (const Refusal& refusal : refusals()) {
    if (asks_for_something(job.find(refusal.attribute))) {
      return lacks(refusal.command, "this command, and the job would not run as written without it");
    }
  }
  return check_transfers(job);
}

bool support_depends_on(std::span<const Name> attributes) {
  return std::ranges::any_of(attributes, [](Name name) {
    const auto is_about_it = [name](const Refusal& refusal) { return refusal.attribute == name; };
    return name == "JobUniverse"_attr || name == "WhenToTransferOutput"_attr ||
           std::ranges::any_of(refusals(), is_about_it) ||
           std::ranges::any_of(attributes_with_paths(), is_about_it);
  });
}

bool is_protected(Name name) {
  static const std::array names = {"MyType"_attr,
                                   "ClusterId"_attr,
                                   "ProcId"_attr,
                                   "GlobalJobId"_attr,
                                   "Owner"_attr,
                                   "User"_attr,
                                   "OsUser"_attr,
                                   "QDate"_attr,
                                   "JobStatus"_attr,
                                   "LastJobStatus"_attr,
                                   "EnteredCurrentStatus"_attr};
  return std::ranges::find(names, name) != names.end();
}

Support support_of(const Command& command) {
  if (is_one_of(command.name, refused_commands) || is_one_of(command.name, refused_variants)) {
    return Support::refused;
  }
  return is_one_of(command.name, ignored_commands) ? Support::ignored : Support::honoured;
}

}  // namespace kettle::submit
