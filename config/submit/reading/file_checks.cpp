#include "config/submit/reading/file_checks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/submit/job_text.hpp"
#include "config/submit/macro_functions.hpp"

namespace kettle::submit {
namespace {

using classad::Ad;
using classad::Name;

constexpr std::size_t most_remembered_files = 10'000;
constexpr std::size_t most_remembered_outputs = 1'000'000;
constexpr std::uint64_t most_missing_named = 5;

/// Empty unless the attribute is a constant string. Valid while the ad lives.
std::string_view text_of(Name name, const Ad& job) {
  const classad::Expr* expr = job.find(name);
  return expr != nullptr && expr->literal() != nullptr ? expr->literal()->as_string().value_or("") : "";
}

bool is_on(Name name, const Ad& job) { return classad::boolean_of(name, job).value_or(true); }

/// Whether the path can be looked at now, and on this host.
bool is_known(std::string_view path) {
  return !path.empty() && path != "/dev/null" && path.find("$$(") == std::string_view::npos &&
         path.find(node_placeholder) == std::string_view::npos;
}

[[noreturn]] void refuse_for(std::string_view command, const std::string& cause) {
  Fault fault(ErrorCode::invalid_input, cause);
  fault.key = command;
  throw fault;
}

std::string_view remedy_for_missing(std::string_view name) {
  if (name.find_first_of("*?") != std::string_view::npos)
    return "Wildcards are not expanded here: name the folder";
  if (name.find_first_of(" \t") != std::string_view::npos) return "Only commas separate the names";
  return "The job is held if it is still missing at its start";
}

}  // namespace

void FileChecks::check_folder(const Ad& job) {
  const std::string_view folder = text_of("Iwd"_attr, job);
  if (!folder.empty() && folder == last_folder_) return;
  if (!folder.starts_with('/')) refuse_for("initialdir", "Iwd must be an absolute path");
  const auto kind = draft_.host.kind_of(std::string(folder));
  if (!kind) refuse_for("initialdir", kind.error().message);
  if (*kind != FileKind::folder) refuse_for("initialdir", quote(folder) + " is not a folder");
  last_folder_ = folder;
}

std::uint64_t FileChecks::check_executable(const Ad& job) {
  const std::string path(text_of("Cmd"_attr, job));
  if (!is_known(path)) return 0;
  if (!is_on("TransferExecutable"_attr, job)) {
    // It need not be here. If it is, it is likely to be as large as the machine's.
    const bool is_here = path.starts_with('/') && draft_.host.kind_of(path) == FileKind::file;
    return is_here ? draft_.host.size_kib(path).value_or(0) : 0;
  }
  if (const auto known = executables_.find(path); known != executables_.end()) return known->second;
  const auto kind = draft_.host.kind_of(path);
  if (!kind) {
    refuse_for("executable", kind.error().message +
                                 ". PATH is not searched. For a program that only the machines have, add "
                                 "`transfer_executable = false`");
  }
  if (*kind == FileKind::folder && !draft_.request.any_feature)
    refuse_for("executable", quote(path) + " is a folder");
  if (*kind == FileKind::folder) return 0;
  if (!draft_.request.allow_crlf_script) check_script(path);
  const std::uint64_t size = draft_.host.size_kib(path).value_or(0);
  if (executables_.size() < most_remembered_files) executables_.emplace(path, size);
  return size;
}

void FileChecks::check_script(const std::string& path) {
  // As much of the first line as Linux reads.
  constexpr std::size_t first_bytes = 256;
  const std::string start = draft_.host.peek(path, first_bytes).value_or("");
  const std::size_t line_end = start.find_first_of("\r\n");
  if (start.starts_with("#!") && line_end != std::string::npos && start[line_end] == '\r') {
    refuse_for("executable",
               quote(path) +
                   " is a script with Windows (CRLF) line ends, which Linux cannot run. Convert it "
                   "with `dos2unix` or `sed -i 's/\\r$//'`");
  }
  if (start.starts_with("\uFEFF#!")) {
    draft_.warn(
        "script mark", draft_.place_of(statement_, "executable"),
        quote(path) + " has a byte-order mark before its #!, so Linux cannot run it. Save it without");
  }
}

std::uint64_t FileChecks::check_inputs(const Ad& job) {
  const std::string_view folder = text_of("Iwd"_attr, job);
  std::uint64_t size =
      is_on("TransferIn"_attr, job) ? input_size("input", folder, text_of("In"_attr, job)) : 0;
  const auto inputs = split(text_of("TransferInput"_attr, job), ",");
  for (const std::string_view name : inputs) size += input_size("transfer_input_files", folder, name);
  if (!classad::boolean_of("PreserveRelativePaths"_attr, job).value_or(false)) check_base_names(inputs);
  return size;
}

std::uint64_t FileChecks::input_size(std::string_view command, std::string_view folder,
                                     std::string_view name) {
  if (!is_known(name) || !url_scheme(name).empty()) return 0;
  const std::string path = absolute_path(folder, name);
  if (const auto known = inputs_.find(path); known != inputs_.end()) return known->second;
  const auto size = draft_.host.size_kib(path);
  if (inputs_.size() < most_remembered_files) inputs_.emplace(path, size.value_or(0));
  if (!size && ++missing_inputs_ <= most_missing_named) {
    last_missing_ = draft_.place_of(statement_, command);
    draft_.warn(fmt::format("missing {}", missing_inputs_), last_missing_,
                fmt::format("{}: {}. {}", command, size.error().message, remedy_for_missing(name)));
  }
  return size.value_or(0);
}

void FileChecks::check_base_names(const std::vector<std::string_view>& inputs) {
  if (inputs.size() < 2 || draft_.has_warned("base name")) return;
  std::unordered_map<std::string_view, std::string_view> seen;
  for (const std::string_view name : inputs) {
    const std::string_view other = seen.emplace(base_name(name), name).first->second;
    if (other == name || base_name(name).empty()) continue;
    return draft_.warn("base name", draft_.place_of(statement_, "transfer_input_files"),
                       fmt::format("{} and {} both arrive as {}, so the first is lost. Rename one, or add "
                                   "`preserve_relative_paths = true`",
                                   quote(other), quote(name), quote(base_name(name))));
  }
}

void FileChecks::check_outputs(const Ad& job) {
  const std::string_view folder = text_of("Iwd"_attr, job);
  const std::string_view output = text_of("Out"_attr, job);
  check_log(text_of("UserLog"_attr, job));
  check_stream("output", folder, output);
  if (text_of("Err"_attr, job) != output) check_stream("error", folder, text_of("Err"_attr, job));

  if (job.find("TransferOutput"_attr) != nullptr || job.find("TransferOutputRemaps"_attr) != nullptr) {
    check_transferred_outputs(job);
  }
}

/// Nothing would hold a job whose log cannot be written, and whoever waited on the log would wait for ever.
void FileChecks::check_log(std::string_view path) {
  if (draft_.request.any_feature || !is_known(path) || path == last_log_) return;
  if (++outputs_looked_at_ > most_remembered_files) return;
  last_log_ = path;
  if (const auto writable = draft_.host.check_writable(last_log_); !writable)
    refuse_for("log", writable.error().message);
}

bool FileChecks::is_folder(std::string_view folder, std::string_view name) {
  return name.ends_with('/') || (++outputs_looked_at_ <= most_remembered_files &&
                                 draft_.host.kind_of(absolute_path(folder, name)) == FileKind::folder);
}

void FileChecks::check_stream(std::string_view command, std::string_view folder, std::string_view name) {
  if (!is_known(name) || !is_folder(folder, name)) return note_output(command, folder, name);
  const std::string cause = quote(name) + " is a folder. Name a file in it";
  if (!draft_.request.any_feature) refuse_for(command, cause);
  draft_.warn(fmt::format("folder {}", command), draft_.place_of(statement_, command),
              fmt::format("{}: {}", command, cause));
}

void FileChecks::check_transferred_outputs(const Ad& job) {
  const std::string_view folder = text_of("Iwd"_attr, job);
  const std::string_view output = text_of("Out"_attr, job);
  const auto remaps = output_remaps_of(job);
  if (!remaps) {
    if (draft_.request.any_feature) return;
    refuse_for("transfer_output_remaps", remaps.error().message);
  }
  // Folders of one name are merged, and a name with no extension is likely to be a folder's.
  const auto is_file = [](std::string_view name) {
    return base_name(name).find('.') != std::string_view::npos;
  };
  for (const auto& remap : *remaps) {
    if (is_file(remap.second) || !is_folder(folder, remap.second)) {
      note_output("transfer_output_remaps", folder, remap.second);
    } else if (is_file(remap.first)) {
      note_output("transfer_output_remaps", folder,
                  fmt::format("{}{}{}", remap.second, remap.second.ends_with('/') ? "" : "/",
                              base_name(remap.first)));
    }
  }
  const bool keeps_folders = classad::boolean_of("PreserveRelativePaths"_attr, job).value_or(false);
  for (const std::string_view name : split(text_of("TransferOutput"_attr, job), ",")) {
    const auto moves_it = [name](const auto& remap) {
      return remap.first == name || remap.first == base_name(name);
    };
    if (!is_file(name) || name == output || std::ranges::any_of(*remaps, moves_it)) continue;
    note_output("transfer_output_files", folder, keeps_folders ? name : base_name(name));
  }
}

void FileChecks::note_output(std::string_view command, std::string_view folder, std::string_view name) {
  if (!is_known(name) || output_hashes_.size() >= most_remembered_outputs) return;
  if (output_hashes_.insert(std::hash<std::string>()(absolute_path(folder, name))).second) return;
  const std::string topic = fmt::format("shared {}", command);
  if (draft_.has_warned(topic)) return;
  draft_.warn(
      topic, draft_.place_of(statement_, command),
      fmt::format("{}: several jobs write to {}, and each overwrites the others. {}", command, quote(name),
                  command == "transfer_output_files"
                      ? "Give each its own with transfer_output_remaps and $(Process)"
                      : "Put $(Process) in the name"));
}

void FileChecks::finish() {
  if (missing_inputs_ <= most_missing_named) return;
  draft_.warn("more missing", last_missing_,
              fmt::format("{} more inputs are missing", missing_inputs_ - most_missing_named));
}

}  // namespace kettle::submit
