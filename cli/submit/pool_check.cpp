#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "cli/framework/paging.hpp"
#include "cli/submission.hpp"
#include "messages/classad/references.hpp"
#include "messages/collector.hpp"
#include "messages/matching.hpp"

namespace kettle::cli {
namespace {

using classad::Ad;
using classad::Name;

std::string in_units(std::int64_t kib) {
  constexpr double step = 1024;
  double amount = static_cast<double>(kib) / step;
  if (amount < step) return fmt::format("{:.6g} MB", amount);
  std::string_view units = "GTPEZ";
  for (amount /= step; amount >= step && units.size() > 1; amount /= step) units.remove_prefix(1);
  return fmt::format("{:.4g} {}B", amount, units.front());
}

/// Says in plain words what a clause that submission adds is about.
std::string unmet_clause(const classad::Expr& clause) {
  constexpr auto features = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"TARGET.HasJava", "has Java"},
      {"TARGET.HasContainer", "has a container runtime (Apptainer, Podman or Docker)"},
      {"TARGET.HasDocker", "has a container runtime for docker_image"},
      {"TARGET.HasDockerURL", "has a container runtime for a docker:// image"},
      {"TARGET.HasSIF", "has Apptainer, which a .sif image needs"},
      {"TARGET.HasSandboxImage", "has a container runtime for an image that is a folder"},
  });
  const std::string text = to_text(clause);
  for (const auto& [requirement, meaning] : features) {
    if (text == requirement) return fmt::format("no machine {}", meaning);
  }
  constexpr std::string_view before_scheme = "stringListIMember(\"";
  if (text.starts_with(before_scheme) && text.ends_with("TARGET.HasFileTransferPluginMethods)")) {
    const std::string rest = text.substr(before_scheme.size());
    return fmt::format("no machine can transfer {}:// URLs", rest.substr(0, rest.find('"')));
  }
  return "no machine meets the requirement `" + text + "`";
}

/// How one resource's request has fared.
struct Supply {
  bool met = false;
  std::int64_t asked = 0;
  std::int64_t largest = -1;

  bool offer(std::int64_t wanted, std::int64_t available) {
    if (available > largest) {
      asked = wanted;
      largest = available;
    }
    met = met || wanted <= available;
    return wanted <= available;
  }
};

/// Holds one job against machine after machine. What a machine asks of the job is left out, as it may change.
class Trial {
 public:
  explicit Trial(const submit::SampleJob& job) : job_(&job) {
    if (const classad::Expr* all = job.ad.find("Requirements"_attr)) unmet_ = classad::clauses(*all);
  }

  [[nodiscard]] bool fits_somewhere() const { return fits_; }

  void offer(const Ad& machine, UnixSeconds now) {
    if (fits_) return;
    const classad::Environment environment{.now = now, .target = &machine};
    const auto asked = request_of(job_->ad, machine, environment);
    if (!asked) return;
    has_request_ = true;
    const Resources has = resources_of(machine);
    const bool cpus = cpus_.offer(asked->cpus, has.cpus);
    const bool memory = memory_.offer(asked->memory_mib, has.memory_mib);
    const bool disk = disk_.offer(asked->disk_kib, has.disk_kib);
    gpus_.offer(classad::integer_of("RequestGPUs"_attr, job_->ad, environment).value_or(0),
                classad::integer_of("GPUs"_attr, machine).value_or(0));
    std::erase_if(unmet_, [&](const classad::Expr& clause) {
      return evaluate(clause, job_->ad, environment).is_true();
    });
    fits_ = cpus && memory && disk && evaluate("Requirements"_attr, job_->ad, environment).is_true();
  }

  [[nodiscard]] std::vector<std::string> warnings() const {
    constexpr std::int64_t kib_per_mib = 1024;
    std::vector<std::string> all;
    const auto add = [&all](const std::string& place, const std::string& text) {
      all.push_back(
          fmt::format("{}: warning: {}. The job waits until such a machine joins the pool", place, text));
    };
    const auto too_much = [](std::string_view command, const std::string& asked, const std::string& largest) {
      return fmt::format("{} is {}, but the most that any machine has is {}", command, asked, largest);
    };
    if (fits_) return all;
    if (!has_request_) {
      return {job_->memory_place +
              ": warning: request_cpus, request_memory or request_disk is not a number on any "
              "machine, so the job cannot start"};
    }
    if (!cpus_.met)
      add(job_->cpus_place,
          too_much("request_cpus", std::to_string(cpus_.asked), std::to_string(cpus_.largest)));
    if (!memory_.met) {
      add(job_->memory_place, too_much("request_memory", in_units(memory_.asked * kib_per_mib),
                                       in_units(memory_.largest * kib_per_mib)));
    }
    if (!disk_.met)
      add(job_->disk_place, too_much("request_disk", in_units(disk_.asked), in_units(disk_.largest)));
    if (!gpus_.met)
      add(job_->gpus_place,
          too_much("request_gpus", std::to_string(gpus_.asked), std::to_string(gpus_.largest)));
    if (all.empty()) {
      add(job_->requirements_place, unmet_.empty() ? "no one machine meets all the requests and requirements"
                                                   : unmet_clause(unmet_.front()));
    }
    return all;
  }

 private:
  const submit::SampleJob* job_;
  bool fits_ = false;
  bool has_request_ = false;
  Supply cpus_;
  Supply memory_;
  Supply disk_;
  Supply gpus_;
  std::vector<classad::Expr> unmet_;
};

Projection attributes_read_by(const std::vector<submit::SampleJob>& jobs) {
  std::set<std::string> names = {"TotalSlotCpus", "TotalSlotMemory", "TotalSlotDisk", "GPUs"};
  const std::vector<Name> roots = {"Requirements"_attr, "RequestCpus"_attr, "RequestMemory"_attr,
                                   "RequestDisk"_attr, "RequestGPUs"_attr};
  for (const submit::SampleJob& job : jobs) {
    const classad::References read = classad::references(roots, job.ad);
    if (read.any) return std::nullopt;
    for (const Name name : read.target) names.emplace(name.text());
  }
  return std::vector(names.begin(), names.end());
}

}  // namespace

void warn_of_unmeetable_requests(const Submission& submission, Client& client, Console& console) {
  std::vector<Trial> trials(submission.samples.begin(), submission.samples.end());
  const UnixSeconds now = std::time(nullptr);
  bool has_machines = false;
  const QueryMachines query{.constraint = "DynamicSlot =!= true",
                            .attributes = attributes_read_by(submission.samples)};
  const auto answered = for_each_page(client, query, [&](MachinePage& page) {
    for (Ad& slot : page.slots) {
      has_machines = true;
      const Ad machine = when_empty(std::move(slot));
      for (Trial& trial : trials) trial.offer(machine, now);
    }
    return !std::ranges::all_of(trials, &Trial::fits_somewhere);
  });
  if (!answered || !has_machines) return;
  std::set<std::string> given;
  for (const Trial& trial : trials) {
    for (const std::string& warning : trial.warnings()) {
      // Once for each line of the file.
      if (given.insert(warning.substr(0, warning.find_first_of("0123456789", warning.find(": warning: "))))
              .second)
        console.note(warning);
    }
  }
}

}  // namespace kettle::cli
