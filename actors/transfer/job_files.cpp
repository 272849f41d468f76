#include "actors/transfer/job_files.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "actors/transfer/checkpoints.hpp"
#include "config/submit/job_text.hpp"
#include "config/submit/universe.hpp"
#include "config/submit/words.hpp"
#include "messages/text.hpp"
#include "runtime/url/request.hpp"

namespace kettle {
namespace {

namespace fs = std::filesystem;

constexpr const char* null_device = "/dev/null";

using List = std::vector<std::string>;

std::optional<List> list_in(classad::Name name, const classad::Ad& job) {
  const auto list = classad::string_of(name, job);
  return list ? std::optional(submit::split_file_list(*list)) : std::nullopt;
}

bool is_url(std::string_view path) { return !submit::url_scheme(path).empty(); }

bool may_have_url(classad::Name name, const classad::Ad& job) {
  return classad::string_of(name, job).value_or("").find("://") != std::string::npos;
}

std::string unless_dots(std::string name) { return name == "." || name == ".." ? "" : std::move(name); }

/// One spelling for `./a/b`, `a//b` and `a/b/`.
std::string plain_name(const fs::path& path) {
  const fs::path plain = path.lexically_normal();
  return plain.has_filename() ? plain : plain.parent_path();
}

bool is_whole_sandbox(const std::string& entry) { return plain_name(entry) == "."; }

Result<submit::NamedValues> remaps_of(const classad::Ad& job) {
  auto remaps = submit::output_remaps_of(job);
  if (!remaps) return remaps;
  for (auto& remap : *remaps) remap.first = plain_name(remap.first);
  return remaps;
}

}  // namespace

std::string base_name_of(const std::string& path) {
  return unless_dots(fs::path(is_url(path) ? path.substr(0, path.find_first_of("?#")) : path).filename());
}

std::string name_in_sandbox(const fs::path& listed, bool preserve_paths) {
  const fs::path plain = listed.lexically_normal();
  const bool preserved = preserve_paths && plain.is_relative() && !plain.empty() && *plain.begin() != "..";
  return unless_dots(preserved ? plain_name(plain) : plain.filename().native());
}

bool is_java(const classad::Ad& job) {
  return classad::integer_of("JobUniverse"_attr, job) == static_cast<int>(submit::Universe::java);
}

bool runs_in_container(const classad::Ad& job) {
  return classad::boolean_of("WantContainer"_attr, job).value_or(false) ||
         classad::boolean_of("WantDocker"_attr, job).value_or(false);
}

List jar_files(const classad::Ad& job) {
  if (!is_java(job)) return {};
  const std::string list = classad::string_of("JarFiles"_attr, job).value_or("");
  const auto jars = submit::split(list, ", \t\r\n");
  return {jars.begin(), jars.end()};
}

bool transfers_files(const classad::Ad& job, const classad::Ad& slot) {
  const std::string mode = classad::string_of("ShouldTransferFiles"_attr, job).value_or("IF_NEEDED");
  if (equal_ignoring_case(mode, "YES")) return true;
  if (equal_ignoring_case(mode, "NO")) return false;
  if (!equal_ignoring_case(classad::string_of("FileSystemDomain"_attr, job).value_or(""),
                           classad::string_of("FileSystemDomain"_attr, slot).value_or(""))) {
    return true;
  }
  // A checkpoint that one attempt left in the spool would be lost on the next, if that ran in place.
  if (saves_its_work(job)) return true;
  if (runs_in_container(job) && classad::boolean_of("ContainersNeedFileTransfer"_attr, slot).value_or(false))
    return true;
  // What is behind a URL is not on the shared file system.
  const JobFiles files(job);
  return !files.input_urls().empty() || !files.output_urls().empty();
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
  return {text, classad::boolean_of(transferred, job_).value_or(true), is_url(text)};
}

ProcessPaths JobFiles::in_place() const {
  return {folder_, folder_ / program_.path, folder_ / input_.path, folder_ / output_.path,
          folder_ / error_.path};
}

ProcessPaths JobFiles::in_sandbox(const fs::path& sandbox) const {
  const auto place = [&](const NamedFile& file, const fs::path& name) {
    return sandbox / (file.transferred ? name : file.path);
  };
  return {sandbox, place(program_, program_.path.filename()), place(input_, base_name_of(input_.path)),
          place(output_, output_name), place(error_, error_goes_with_output() ? output_name : error_name)};
}

ReadPlan JobFiles::inputs(const Account& owner) const {
  ReadPlan plan{owner};
  const auto image = classad::string_of("ContainerImageFullPath"_attr, job_);
  for (std::string& listed : list_in("TransferInput"_attr, job_).value_or(List{})) {
    if (is_url(listed)) continue;
    const bool is_image = listed == image;
    if (is_image) listed.erase(listed.find_last_not_of('/') + 1);
    plan.sources.push_back({.path = folder_ / listed,
                            .name = name_in_sandbox(listed, preserve_paths_),
                            .keeps_links = is_image});
  }
  for (const std::string& jar : jar_files(job_)) {
    if (!is_url(jar)) plan.sources.push_back({folder_ / jar, name_in_sandbox(jar, preserve_paths_)});
  }
  // The last source with a name wins, and nothing may replace these two.
  if (input_.transferred && !input_.is_url)
    plan.sources.push_back({folder_ / input_.path, input_.path.filename()});
  if (program_.transferred) {
    plan.sources.push_back({folder_ / program_.path, program_.path.filename(), false, true});
  }
  return plan;
}

std::vector<UrlFile> JobFiles::input_urls() const {
  std::vector<UrlFile> urls;
  List listed = jar_files(job_);
  if (may_have_url("TransferInput"_attr, job_)) {
    std::ranges::move(list_in("TransferInput"_attr, job_).value(), std::back_inserter(listed));
  }
  for (const std::string& entry : listed) {
    if (is_url(entry)) urls.push_back({entry, base_name_of(entry).empty() ? "." : base_name_of(entry)});
  }
  if (input_.transferred && input_.is_url) urls.push_back({input_.path, base_name_of(input_.path)});
  return urls;
}

std::vector<UrlFile> JobFiles::stream_urls() const {
  std::vector<UrlFile> urls;
  for (const auto& [stream, file, name] : returned_streams()) {
    if (file->is_url) urls.push_back({file->path, name, true});
  }
  return urls;
}

std::vector<UrlFile> JobFiles::output_urls() const {
  std::vector<UrlFile> urls = stream_urls();
  if (may_have_url("TransferOutputRemaps"_attr, job_))
    std::ranges::copy(parsed_outputs().urls, std::back_inserter(urls));
  return urls;
}

Result<WritePlan> JobFiles::output_destination(const Account& owner) const {
  WritePlan plan{.owner = owner, .folder = folder_, .durable = true};
  for (const auto& [stream, file, name] : returned_streams()) {
    if (!file->is_url) plan.placements.push_back({name, folder_ / file->path, is_streamed(stream)});
  }
  const Outputs& outputs = parsed_outputs();
  if (outputs.bad_remaps) return fail(*outputs.bad_remaps);
  std::ranges::copy(outputs.placements, std::back_inserter(plan.placements));
  const auto& listed = outputs.returned;
  plan.accepted.any_top_level_file = !listed;
  if (!listed) plan.accepted.excepted = never_found_as_outputs();
  for (auto& [entry, name] : listed.value_or(std::vector<ListedOutput>{})) {
    if (name.empty()) {
      plan.accepted.any = true;
    } else {
      plan.accepted.names.push_back(std::move(name));
    }
  }
  return plan;
}

bool JobFiles::returns_outputs_after(const ExitStatus& exit) const {
  if (!equal_ignoring_case(classad::string_of("WhenToTransferOutput"_attr, job_).value_or(""), "ON_SUCCESS"))
    return true;
  const auto* exited = std::get_if<ExitedWith>(&exit);
  return exited != nullptr &&
         exited->code == classad::integer_of("JobSuccessExitCode"_attr, job_).value_or(0);
}

ReadPlan JobFiles::streams(const Account& account, const fs::path& sandbox) const {
  ReadPlan plan{.owner = account, .sandbox = sandbox};
  for (const auto& [stream, file, name] : returned_streams()) {
    if (!file->is_url) plan.sources.push_back({sandbox / name, name, true});
  }
  return plan;
}

ReadPlan JobFiles::outputs(const Account& account, const fs::path& sandbox,
                           std::vector<FileStamp> inputs) const {
  // The streams go first, since they are what explains a failure to write the rest.
  ReadPlan plan = streams(account, sandbox);
  List unwanted = never_found_as_outputs();
  for (UrlFile& file : output_urls()) unwanted.push_back(std::move(file.name));
  if (const auto& listed = parsed_outputs().returned) {
    for (const auto& [entry, name] : *listed) {
      plan.sources.push_back(
          {.path = sandbox / entry, .name = name, .excluded = is_whole_sandbox(entry) ? unwanted : List{}});
    }
  } else {
    plan.changed = {sandbox, std::move(inputs), std::move(unwanted)};
  }
  return plan;
}

const JobFiles::Outputs& JobFiles::parsed_outputs() const {
  if (outputs_) return *outputs_;
  Outputs& outputs = outputs_.emplace();
  auto parsed = remaps_of(job_);
  if (!parsed) outputs.bad_remaps = parsed.error();
  const submit::NamedValues remaps = std::move(parsed).value_or(submit::NamedValues{});
  std::set<std::string_view> remapped;
  for (const auto& remap : remaps) remapped.insert(remap.first);

  const auto entries = list_in("TransferOutput"_attr, job_);
  std::vector<ListedOutput> listed;
  std::map<std::string, std::string> remapped_entries;
  for (const std::string& entry : entries.value_or(List{})) {
    // One that is remapped as it is listed travels under that name, which keeps `a/x` apart from `b/x`.
    std::string name = plain_name(entry);
    if (!remapped.contains(name)) name = name_in_sandbox(entry, preserve_paths_);
    if (remapped.contains(name)) remapped_entries[name] = entry;
    listed.push_back({entry, std::move(name)});
  }

  std::set<std::string> bound_for_urls;
  for (UrlFile& file : stream_urls()) bound_for_urls.insert(std::move(file.name));
  for (const auto& [name, target] : remaps) {
    if (!is_url(target)) {
      outputs.placements.push_back({name, folder_ / target});
      continue;
    }
    const auto entry = remapped_entries.find(name);
    outputs.urls.push_back(entry != remapped_entries.end() ? UrlFile{target, entry->second}
                                                           : UrlFile{target, name, true});
    bound_for_urls.insert(outputs.urls.back().name);
  }
  std::erase_if(listed, [&](const ListedOutput& output) { return bound_for_urls.contains(output.entry); });
  if (entries) outputs.returned = std::move(listed);
  return outputs;
}

ReadPlan JobFiles::checkpoint(const Account& account, const fs::path& sandbox,
                              std::vector<FileStamp> inputs) const {
  ReadPlan plan{.owner = account, .sandbox = sandbox};
  if (keeps_streams(job_)) {
    for (const auto& [stream, file, name] : returned_streams())
      plan.sources.push_back({sandbox / name, name, true});
  }
  const auto declared = list_in("TransferCheckpoint"_attr, job_);
  const auto listed = declared ? declared : list_in("TransferOutput"_attr, job_);
  if (!listed) plan.changed = {sandbox, std::move(inputs), never_found_as_outputs()};
  // Each goes back to where it was. An output may not have been made yet.
  for (const std::string& entry : listed.value_or(List{})) {
    plan.sources.push_back({.path = sandbox / entry,
                            .name = name_in_sandbox(entry, true),
                            .optional = !declared,
                            .excluded = is_whole_sandbox(entry) ? never_found_as_outputs() : List{}});
  }
  return plan;
}

List JobFiles::never_found_as_outputs() const {
  List names{".job.ad", ".machine.ad", output_name, error_name, url_report_name};
  // A file of that name would replace the event log.
  const fs::path log = classad::string_of("UserLog"_attr, job_).value_or("");
  if (log.lexically_normal() == (folder_ / log.filename()).lexically_normal())
    names.push_back(log.filename());
  if (program_.transferred) names.push_back(program_.path.filename());
  return names;
}

std::vector<Stream> JobFiles::streamed() const {
  std::vector<Stream> streams;
  for (const auto& [stream, file, name] : returned_streams()) {
    if (!file->is_url && is_streamed(stream)) streams.push_back(stream);
  }
  return streams;
}

fs::path JobFiles::destination_of(Stream stream) const {
  return folder_ / (stream == Stream::error ? error_ : output_).path;
}

bool JobFiles::is_streamed(Stream stream) const {
  const auto wants = [&](classad::Name name) { return classad::boolean_of(name, job_).value_or(false); };
  if (stream == Stream::error) return wants("StreamErr"_attr);
  return wants("StreamOut"_attr) || (wants("StreamErr"_attr) && error_goes_with_output());
}

std::vector<JobFiles::ReturnedStream> JobFiles::returned_streams() const {
  std::vector<ReturnedStream> streams;
  if (output_.transferred) streams.push_back({Stream::output, &output_, output_name});
  if (error_.transferred && !error_goes_with_output())
    streams.push_back({Stream::error, &error_, error_name});
  return streams;
}

bool JobFiles::error_goes_with_output() const {
  return output_.transferred && error_.transferred &&
         (folder_ / output_.path).lexically_normal() == (folder_ / error_.path).lexically_normal();
}

}  // namespace kettle
