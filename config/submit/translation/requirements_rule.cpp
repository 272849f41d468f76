#include <fmt/core.h>

#include <algorithm>

#include "config/submit/translation/rules.hpp"
#include "config/submit/work.hpp"
#include "messages/classad/references.hpp"

namespace kettle::submit {
namespace {

using classad::Expr;
using classad::Name;

/// The user's requirements, and HTCondor's default for each subject that they leave out.
class Requirements {
 public:
  explicit Requirements(JobBuilder& job) : job_(job), universe_(job.universe()) {}

  void set() {
    const auto own = job_.expression("requirements");
    if (own) {
      mentioned_ = classad::references(*own, {});
      add("(" + to_text(*own) + ")");
    }
    if (!job_.is_matched()) return job_.set("Requirements"_attr, own.value_or(Expr(true)));
    add_platform();
    add_standard_resources();
    add_other_resources();
    if (universe_ != Universe::scheduler && universe_ != Universe::local && universe_ != Universe::grid) {
      add_file_access();
      add_features();
    }
    job_.set("Requirements"_attr, job_.parse(text_.empty() ? "true" : text_));
  }

 private:
  void add(std::string_view clause) { append_piece(text_, " && ", clause); }

  [[nodiscard]] bool mentions(Name name) const {
    return std::ranges::binary_search(mentioned_.own, name) ||
           std::ranges::binary_search(mentioned_.target, name);
  }

  bool wants(Name feature) { return job_.constant(feature).is_true(); }

  /// A constant 0 asks for nothing.
  bool asks_for(Name request) {
    return job_.find(request) != nullptr && job_.constant(request).as_real().value_or(1) > 0;
  }

  void add_equal(Name attribute, const std::string& value) {
    add(fmt::format("(TARGET.{} == {})", attribute.text(), to_text(Expr(value))));
  }

  void add_platform() {
    if (universe_ == Universe::java) return add("TARGET.HasJava");
    if (!mentions("Arch"_attr)) add_equal("Arch"_attr, job_.source().facts.arch);
    if (universe_ == Universe::vm) {
      if (wants("JobVMNetworking"_attr)) add("TARGET.VM_Networking");
      return add(
          "(TARGET.HasVM =?= true) && (TARGET.VM_Type == MY.JobVMType) && (TARGET.VM_AvailNum > 0) && "
          "(TARGET.VM_Memory >= MY.JobVMMemory)");
    }
    if (job_.find("DockerImage"_attr) != nullptr && wants("WantDocker"_attr)) return add("TARGET.HasDocker");
    if (wants("WantContainer"_attr)) {
      add("TARGET.HasContainer");
      if (wants("WantDockerImage"_attr)) return add("TARGET.HasDockerURL");
      return add(wants("WantSIF"_attr) ? "TARGET.HasSIF" : "TARGET.HasSandboxImage");
    }
    const auto system_names = {"OpSys"_attr,     "OpSysAndVer"_attr,   "OpSysLegacy"_attr,
                               "OpSysName"_attr, "OpSysLongName"_attr, "OpSysShortName"_attr};
    if (std::ranges::none_of(system_names, [this](Name name) { return mentions(name); })) {
      add_equal("OpSys"_attr, job_.source().facts.opsys);
    }
  }

  /// Every machine has these, so one clause serves jobs whose requests differ.
  void add_standard_resources() {
    if (job_.varies("RequestDisk"_attr) || asks_for("RequestDisk"_attr)) {
      add("(TARGET.Disk >= RequestDisk)");
    } else if (job_.find("RequestDisk"_attr) == nullptr && !mentions("Disk"_attr)) {
      add("(TARGET.Disk >= DiskUsage)");
    }
    if (job_.varies("RequestMemory"_attr) || asks_for("RequestMemory"_attr))
      add("(TARGET.Memory >= RequestMemory)");
    const Name cpus = "RequestCpus"_attr;
    if (!mentions("Cpus"_attr) &&
        (job_.varies(cpus) || (asks_for(cpus) && job_.constant(cpus).as_real() != 1.0))) {
      add("(TARGET.Cpus >= RequestCpus)");
    }
  }

  /// Those that this job or another of its statement may ask for, in alphabetical order.
  [[nodiscard]] std::vector<Name> other_requests() const {
    std::vector<Name> names = job_.source().varying;
    for (const classad::Attribute& attribute : job_.peek().all()) names.push_back(attribute.name);
    job_.expander().spend(names.size() * work::per_attribute);
    std::erase_if(names, [](Name name) {
      return !starts_ignoring_case(name.text(), request_prefix) ||
             name.text().size() < request_prefix.size() + 2 ||
             !is_letter(name.text()[request_prefix.size()]) ||
             name.text().find('.') != std::string_view::npos ||
             starts_ignoring_case(name.text(), "Requested") ||
             is_one_of(name.text(), "RequestCpus RequestMemory RequestDisk");
    });
    std::ranges::sort(names, classad::alphabetically_before);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    return names;
  }

  void add_other_resources() {
    for (const Name request : other_requests()) {
      const std::string_view resource = request.text().substr(request_prefix.size());
      const auto name = Name::find(resource);
      if ((name && mentions(*name)) || !asks_for(request)) continue;
      if (job_.constant(request).as_string()) {
        add(fmt::format("regexp({}, TARGET.{})", request.text(), resource));
      } else if (request == "RequestGPUs"_attr && job_.find("RequireGPUs"_attr) != nullptr) {
        add("(countMatches(MY.RequireGPUs, TARGET.AvailableGPUs) >= RequestGPUs)");
      } else {
        add(fmt::format("(TARGET.{} >= {})", resource, request.text()));
      }
    }
  }

  void add_file_access() {
    constexpr std::string_view same_files = "(TARGET.FileSystemDomain == MY.FileSystemDomain)";
    const std::string mode = job_.string("ShouldTransferFiles"_attr);
    const bool names_domain = mentions("FileSystemDomain"_attr);
    if (equal_ignoring_case(mode, "NO")) {
      if (!names_domain) add(same_files);
      return;
    }
    if (mentions("HasFileTransfer"_attr)) return;
    std::string can_transfer = "TARGET.HasFileTransfer";
    if (job_.find("TransferPlugins"_attr) != nullptr) {
      can_transfer = "TARGET.HasJobTransferPlugins";
    } else {
      // The first job's stand for all, or jobs that differ only in their files' names would match apart.
      for (const std::string& scheme : url_schemes_of(job_)) {
        can_transfer +=
            fmt::format(" && stringListIMember(\"{}\", TARGET.HasFileTransferPluginMethods)", scheme);
      }
    }
    const bool optional = equal_ignoring_case(mode, "IF_NEEDED") && !names_domain;
    add(optional ? fmt::format("({} || ({}))", same_files, can_transfer) : "(" + can_transfer + ")");
  }

  void add_features() {
    if (wants("EncryptExecuteDirectory"_attr)) add("TARGET.HasEncryptExecuteDirectory");
    if (wants("WantFTOnCheckpoint"_attr) && job_.find("SuccessCheckpointExitCode"_attr) != nullptr) {
      add("TARGET.HasSelfCheckpointTransfers");
    }
    if (job_.find("DeferralPrepTime"_attr) != nullptr && job_.find("DeferralWindow"_attr) != nullptr) {
      add("TARGET.HasJobDeferral");
    }
    if (job_.find("CUDAVersion"_attr) != nullptr && !mentions("CUDAMaxSupportedVersion"_attr)) {
      add("CUDAVersion <= TARGET.CUDAMaxSupportedVersion");
    }
  }

  static constexpr std::string_view request_prefix = "Request";

  JobBuilder& job_;
  Universe universe_;
  classad::References mentioned_;
  std::string text_;
};

}  // namespace

Rule requirements_rule() {
  return make_rule([](JobBuilder& job) { Requirements(job).set(); }, "Requirements");
}

}  // namespace kettle::submit
