#include "actors/transfer/job_files.hpp"

#include <algorithm>

#include "config/submit/job_text.hpp"
#include "messages/text.hpp"

namespace kettle {
namespace {

namespace fs = std::filesystem;

constexpr const char* null_device = "/dev/null";
/// HTCondor's names for them in a sandbox.
constexpr const char* output_name = "_condor_stdout";
constexpr const char* error_name = "_condor_stderr";

std::optional<std::vector<std::string>> list_in(classad::Name name, const classad::Ad& job) {
  const auto list = classad::string_of(name, job);
  return list ? std::optional(submit::split_file_list(*list)) : std::nullopt;
}

}  // namespace

bool transfers_files(const classad::Ad& job, const classad::Ad& slot) {
  const std::string mode = classad::string_of("ShouldTransferFiles"_attr, job).value_or("IF_NEEDED");
  if (equal_ignoring_case(mode, "YES")) return true;
  if (equal_ignoring_case(mode, "NO")) return false;
  return !equal_ignoring_case(classad::string_of("FileSystemDomain"_attr, job).value_or(""),
                              classad::string_of("FileSystemDomain"_attr, slot).value_or(""));
}

JobFiles::JobFiles(const classad::Ad& job)
    : job_(job),
      folder_(classad::string_of("Iwd"_attr, job).value_or("/")),
      program_(named_file("Cmd"_attr, "TransferExecutable"_attr)),
      input_(named_file("In"_attr, "TransferIn"_attr)),
      output_(named_file("Out"_attr, "TransferOut"_attr)),
      error_(named_file("Err"_attr, "TransferErr"_attr)),
      preserve_paths_(classad::boolean_of("PreserveRelativePaths"_attr, job).value_or(false)) {}

JobFiles::NamedFile JobFiles::named_file(classad::Name path, classad::Name transferred) const {
  const std::string text = classad::string_of(path, job_).value_or("");
  if (text.empty() || text == null_device) return {null_device, false};
  return {text, classad::boolean_of(transferred, job_).value_or(true)};
}

ProcessPaths JobFiles::in_place() const {
  return {folder_, folder_ / program_.path, folder_ / input_.path, folder_ / output_.path,
          folder_ / error_.path};
}

ProcessPaths JobFiles::in_sandbox(const fs::path& sandbox) const {
  const auto place = [&](const NamedFile& file, const fs::path& name) {
    return sandbox / (file.transferred ? name : file.path);
  };
  return {sandbox, place(program_, program_.path.filename()), place(input_, input_.path.filename()),
          place(output_, output_name), place(error_, error_goes_with_output() ? output_name : error_name)};
}

ReadPlan JobFiles::inputs(const Account& owner) const {
  ReadPlan plan{owner};
  for (const std::string& listed : list_in("TransferInput"_attr, job_).value_or(std::vector<std::string>{})) {
    plan.sources.push_back({folder_ / listed, name_of(listed)});
  }
  // The last source with a name wins, and nothing may replace these two.
  if (input_.transferred) plan.sources.push_back({folder_ / input_.path, input_.path.filename()});
  if (program_.transferred) {
    plan.sources.push_back({folder_ / program_.path, program_.path.filename(), false, true});
  }
  return plan;
}

Result<WritePlan> JobFiles::output_destination(const Account& owner) const {
  WritePlan plan{.owner = owner, .folder = folder_, .durable = true};
  if (output_.transferred) plan.placements.push_back({output_name, folder_ / output_.path});
  if (error_.transferred && !error_goes_with_output())
    plan.placements.push_back({error_name, folder_ / error_.path});

  const auto remaps = submit::output_remaps_of(job_);
  if (!remaps) return fail(remaps.error());
  for (const auto& [name, path] : *remaps) plan.placements.push_back({name, folder_ / path});

  const auto listed = list_in("TransferOutput"_attr, job_);
  plan.accepted.any_top_level_file = !listed;
  for (const std::string& entry : listed.value_or(std::vector<std::string>{})) {
    std::string name = name_of(entry);
    if (name.empty()) {
      plan.accepted.any = true;
    } else {
      plan.accepted.names.push_back(std::move(name));
    }
  }
  return plan;
}

ReadPlan JobFiles::outputs(const Account& account, const fs::path& sandbox,
                           std::vector<FileStamp> inputs) const {
  ReadPlan plan{account};
  if (const auto listed = list_in("TransferOutput"_attr, job_)) {
    for (const std::string& entry : *listed) plan.sources.push_back({sandbox / entry, name_of(entry)});
  } else {
    plan.changed = {sandbox, std::move(inputs), {".job.ad", ".machine.ad", output_name, error_name}};
    // A file of that name would replace the event log.
    const fs::path log = classad::string_of("UserLog"_attr, job_).value_or("");
    if (log.lexically_normal() == (folder_ / log.filename()).lexically_normal())
      plan.changed->excluded.push_back(log.filename());
    if (program_.transferred) plan.changed->excluded.push_back(program_.path.filename());
  }
  if (output_.transferred) plan.sources.push_back({sandbox / output_name, output_name, true});
  if (error_.transferred && !error_goes_with_output())
    plan.sources.push_back({sandbox / error_name, error_name, true});
  return plan;
}

/// `a/b` is called `b`, and `a/b/` has no name, so its contents are spread. With `preserve_relative_paths`
/// both are `a/b`, unless the path is absolute or leads upwards.
std::string JobFiles::name_of(const fs::path& listed) const {
  const fs::path plain = listed.lexically_normal();
  const bool preserved = preserve_paths_ && plain.is_relative() && !plain.empty() && *plain.begin() != "..";
  const fs::path name = !preserved ? plain.filename() : plain.has_filename() ? plain : plain.parent_path();
  return name == "." || name == ".." ? "" : name.native();
}

bool JobFiles::error_goes_with_output() const {
  return output_.transferred && error_.transferred &&
         (folder_ / output_.path).lexically_normal() == (folder_ / error_.path).lexically_normal();
}

}  // namespace kettle
