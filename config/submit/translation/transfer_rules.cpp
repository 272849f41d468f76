#include <algorithm>

#include "config/submit/fault.hpp"
#include "config/submit/job_text.hpp"
#include "config/submit/translation/rules.hpp"
#include "config/submit/work.hpp"

namespace kettle::submit {
namespace {

constexpr const char* contradiction = "it contradicts `should_transfer_files = NO`: remove one of the two";

void require_transfer(JobBuilder& job) {
  if (job.constant("ShouldTransferFiles"_attr).as_string() == "NO") refuse(contradiction);
}

std::optional<std::string_view> transfer_mode(JobBuilder& job) {
  const auto mode = job.text("should_transfer_files");
  if (!mode) return std::nullopt;
  if (is_one_of(*mode, "yes true")) return "YES";
  if (is_one_of(*mode, "no false")) return "NO";
  if (is_one_of(*mode, "if_needed")) return "IF_NEEDED";
  refuse(quote(*mode) + " is not YES, NO or IF_NEEDED");
}

std::optional<std::string_view> transfer_time(JobBuilder& job) {
  const auto when = job.text("when_to_transfer_output");
  if (!when) return std::nullopt;
  for (const std::string_view known : {"ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS"}) {
    if (equal_ignoring_case(*when, known)) return known;
  }
  refuse(quote(*when) + " is not ON_EXIT, ON_EXIT_OR_EVICT or ON_SUCCESS");
}

void set_transfer_mode(JobBuilder& job) {
  const auto given = transfer_mode(job);
  const auto when = transfer_time(job);
  const bool on_evict = when == "ON_EXIT_OR_EVICT";
  const std::string_view mode =
      given.value_or(on_evict || job.universe() == Universe::vm ? "YES" : "IF_NEEDED");
  if (mode == "NO" && when) refuse(contradiction);
  if (mode == "IF_NEEDED" && on_evict) refuse("ON_EXIT_OR_EVICT needs `should_transfer_files = YES`");
  job.set("ShouldTransferFiles"_attr, mode);
  if (mode != "NO") job.set("WhenToTransferOutput"_attr, when.value_or("ON_EXIT"));
}

std::optional<std::string> file_list(JobBuilder& job, std::string_view command) {
  const auto value = job.text(command);
  if (!value) return std::nullopt;
  std::string list;
  for (const std::string_view name : split(unquoted(*value), ",\n")) append_piece(list, ",", name);
  return list;
}

void set_inputs(JobBuilder& job) {
  std::string list = file_list(job, "transfer_input_files").value_or("");
  if (const std::string image = job.string("ContainerImageFullPath"_attr); !image.empty()) {
    append_piece(list, ",", image);
  }
  if (list.empty()) return;
  require_transfer(job);
  job.set("TransferInput"_attr, list);
}

void set_outputs(JobBuilder& job) {
  const auto list = file_list(job, "transfer_output_files");
  if (!list) return;
  require_transfer(job);
  job.set("TransferOutput"_attr, *list);
}

void set_remaps(JobBuilder& job) {
  const std::string remaps = job.text("transfer_output_remaps").value_or("");
  // They would become part of the first and last names, and so the remaps would match nothing.
  if (const Lookalike* odd = unquoted(remaps) == remaps ? lookalike_in(remaps) : nullptr;
      odd != nullptr && odd->name.find("quote") != std::string_view::npos) {
    refuse("the value needs plain double quotes, not the " + std::string(odd->name));
  }
  if (!unquoted(remaps).empty()) job.set("TransferOutputRemaps"_attr, unquoted(remaps));
}

void check_switches(JobBuilder& job) {
  if (is_one_of(job.text("transfer_executable").value_or(""), "true")) require_transfer(job);
  job.boolean("skip_filechecks");
  job.boolean("copy_to_spool");
}

}  // namespace

std::vector<std::string> url_schemes_of(JobBuilder& job) {
  std::vector<std::string> schemes;
  for (const classad::Name name :
       {"TransferInput"_attr, "TransferOutputRemaps"_attr, "OutputDestination"_attr}) {
    const std::string_view paths = constant_string(name, job.peek());
    job.expander().spend(paths.size());
    if (paths.find("://") == std::string_view::npos) continue;
    job.expander().spend(paths.size() * work::per_piece);
    for (const std::string_view path : split(paths, ",;=")) {
      if (const auto scheme = url_scheme(path); !scheme.empty()) schemes.push_back(to_lower(scheme));
    }
  }
  std::ranges::sort(schemes);
  schemes.erase(std::unique(schemes.begin(), schemes.end()), schemes.end());
  return schemes;
}

std::vector<Rule> transfer_rules() {
  return {
      make_rule(set_transfer_mode, "ShouldTransferFiles WhenToTransferOutput"),
      make_rule(set_inputs, "TransferInput"),
      make_rule(set_outputs, "TransferOutput"),
      make_rule(set_remaps, "TransferOutputRemaps"),
      make_rule(check_switches, ""),
  };
}

}  // namespace kettle::submit
