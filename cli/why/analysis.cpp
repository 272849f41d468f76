#include "cli/why/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "cli/why/words.hpp"

namespace kettle::cli {
namespace {

using classad::Ad;
using classad::Name;

/// Positions of conditions, in order.
using Positions = std::vector<std::size_t>;

constexpr std::size_t most_remedies = 3;
constexpr std::size_t most_causes = 4;
/// How many sets of conditions are tried in search of the smallest that conflicts.
constexpr std::size_t most_sets_tried = 20'000;

/// Says in plain words what a clause that submission adds is about.
std::string unmet_clause(const std::string& text) {
  constexpr auto features = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"TARGET.HasJava", "has Java"},
      {"TARGET.HasContainer", "has a container runtime (Apptainer, Podman or Docker)"},
      {"TARGET.HasDocker", "has a container runtime for docker_image"},
      {"TARGET.HasDockerURL", "has a container runtime for a docker:// image"},
      {"TARGET.HasSIF", "has Apptainer, which a .sif image needs"},
      {"TARGET.HasSandboxImage", "has a container runtime for an image that is a folder"},
  });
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

class Analyst {
 public:
  Analyst(const Ad& job, std::span<const Candidate> machines, UnixSeconds now)
      : job_(job), machines_(machines), now_(now), conditions_(conditions_of(job, machines, now)) {
    for (const Condition& condition : conditions_) result_.conditions.push_back({condition.text});
    result_.machines = machines.size();
  }

  Analysis run() && {
    for (const Candidate& machine : machines_) try_on(machine);
    std::ranges::stable_sort(result_.refusals, std::greater{}, &Refusal::machines);
    if (machines_.empty()) {
      conclude(Standing::no_machines, "the pool has no machine");
    } else if (result_.suitable == 0) {
      explain_unsuited();
    } else if (result_.willing == 0) {
      conclude(Standing::refused,
               "no machine that suits it will take it: " + to_text(result_.refusals.front()));
      result_.never_fits = std::ranges::all_of(result_.refusals, &Refusal::lasts) && !may_come_to_suit();
    } else if (result_.free_now == 0) {
      conclude(Standing::full, fmt::format("it fits {} when empty, but none has room now",
                                           counted(result_.willing, "machine")));
    } else {
      result_.standing = Standing::fits_now;
    }
    return std::move(result_);
  }

 private:
  void conclude(Standing standing, std::string cause) {
    result_.standing = standing;
    result_.causes.push_back({std::move(cause)});
  }

  void try_on(const Candidate& machine) {
    Positions unmet;
    for (std::size_t index = 0; index < conditions_.size(); ++index) {
      if (conditions_[index].holds(job_, machine.empty, now_)) {
        ++result_.conditions[index].alone;
        if (unmet.empty()) ++result_.conditions[index].cumulative;
      } else {
        unmet.push_back(index);
      }
    }
    if (!request_of(job_, machine.empty, {.now = now_})) return;
    if (!unmet.empty()) return failing_[std::move(unmet)].push_back(&machine.empty);
    ++result_.suitable;
    if (auto refusal = refusal_of(job_, machine.empty, now_)) return count(std::move(*refusal));
    ++result_.willing;
    if (fit(job_, machine.now, {.now = now_})) ++result_.free_now;
  }

  void count(Refusal refusal) {
    const auto [known, is_new] = refusal_positions_.try_emplace(
        std::tuple(refusal.clause, refusal.set_at, refusal.lasts), result_.refusals.size());
    if (is_new) return result_.refusals.push_back(std::move(refusal));
    ++result_.refusals[known->second].machines;
  }

  void explain_unsuited() {
    result_.standing = Standing::unsuited;
    result_.never_fits = !may_come_to_suit();
    if (failing_.empty()) return explain_bad_request();
    for (std::size_t index = 0; index < conditions_.size(); ++index) {
      if (result_.conditions[index].alone > 0) continue;
      result_.conditions[index].is_culprit = true;
      if (result_.causes.size() < most_causes) result_.causes.push_back(cause_of(conditions_[index]));
    }
    if (result_.causes.empty()) explain_conflict();
    find_remedies();
  }

  void explain_bad_request() {
    std::vector<std::string> requests;
    for (const classad::Attribute& attribute : job_.sorted()) {
      constexpr std::string_view prefix = "Request";
      if (!attribute.name.text().starts_with(prefix)) continue;
      const auto amount =
          classad::real_of(attribute.name, job_, {.now = now_, .target = &machines_[0].empty});
      if (amount.value_or(-1) >= 0) continue;
      requests.push_back(fmt::format("{} = {}", request_command(attribute.name.text().substr(prefix.size())),
                                     to_text(attribute.expr)));
    }
    result_.causes.push_back(
        {"a request is not a number on any machine: " + joined(requests, ", "), "Memory"});
  }

  [[nodiscard]] Cause cause_of(const Condition& condition) const {
    std::string text = condition.resource.empty() ? unmet_clause(condition.text) : shortage(condition);
    if (!condition.clause) return {std::move(text), condition.resource};
    for (const Name name : classad::references(*condition.clause, job_).target) {
      if (const auto meant = likely_meant(name, machines_))
        text += fmt::format(" (none has {}: is that a misspelling of {}?)", name.text(), meant->text());
    }
    return {std::move(text), condition.resource};
  }

  /// A request may differ from one machine to the next, so it is given as it is on the largest.
  [[nodiscard]] std::string shortage(const Condition& condition) const {
    const auto offered = [&](const Candidate& machine) {
      return condition.offered(job_, machine.empty, now_);
    };
    const Candidate& largest = *std::ranges::max_element(machines_, {}, offered);
    const auto asked = condition.asked(job_, largest.empty, now_);
    if (!asked) return unmet_clause(condition.text);
    const bool is_choosy = condition.text.find("RequireGPUs") != std::string::npos;
    return fmt::format("{} is {}, but the most that any machine has{} is {}",
                       request_command(condition.resource), amount_text(condition.resource, *asked),
                       is_choosy ? " that meet require_gpus" : "",
                       amount_text(condition.resource, offered(largest)));
  }

  void explain_conflict() {
    std::vector<std::string> parts;
    for (const std::size_t index : smallest_conflict()) {
      result_.conditions[index].is_culprit = true;
      parts.push_back('`' + conditions_[index].text + '`');
    }
    result_.causes.push_back({"no one machine meets " + joined(parts, " together with ")});
  }

  /// What a machine fails that fails none of `chosen`. Null if there is none, and so they conflict.
  [[nodiscard]] const Positions* escape_from(const Positions& chosen) const {
    const Positions* fewest = nullptr;
    for (const auto& entry : failing_) {
      const Positions& unmet = entry.first;
      if (std::ranges::find_first_of(unmet, chosen) != unmet.end()) continue;
      if (fewest == nullptr || unmet.size() < fewest->size()) fewest = &unmet;
    }
    return fewest;
  }

  /// Breadth first: a set that some machine meets must gain one of the conditions that that machine fails.
  /// If there are too many sets, the last goes on alone, and may not end as the smallest.
  [[nodiscard]] Positions smallest_conflict() const {
    std::set<Positions> level{{}};
    for (std::size_t work = 0;;) {
      std::set<Positions> next;
      for (const Positions& chosen : level) {
        const Positions* unmet = escape_from(chosen);
        if (unmet == nullptr) return chosen;
        for (const std::size_t index : *unmet) {
          Positions larger = chosen;
          larger.insert(std::ranges::upper_bound(larger, index), index);
          next.insert(std::move(larger));
        }
        work += 1 + failing_.size() / 16;
        if (work > most_sets_tried) break;
      }
      level = std::move(next);
    }
  }

  /// The machines that are nearest to suiting the job are those that fail the fewest conditions. Asking for
  /// less is a smaller change than asking for something else, and a machine that would refuse is no use.
  void find_remedies() {
    using Cost = std::tuple<bool, std::size_t, std::ptrdiff_t>;
    std::multimap<Cost, std::pair<const Positions*, std::vector<const Ad*>>> nearest;
    for (const auto& [unmet, machines] : failing_) {
      std::vector<const Ad*> willing;
      std::ranges::copy_if(machines, std::back_inserter(willing), [&](const Ad* machine) {
        const auto refusal = refusal_of(job_, *machine, now_);
        return !refusal || !refusal->lasts;
      });
      const auto is_clause = [&](std::size_t index) { return conditions_[index].resource.empty(); };
      nearest.emplace(Cost{willing.empty(), unmet.size(), std::ranges::count_if(unmet, is_clause)},
                      std::pair(&unmet, willing.empty() ? machines : willing));
    }
    const Cost least = nearest.begin()->first;
    for (auto& [cost, group] : nearest) {
      if (std::get<0>(cost) != std::get<0>(least) || std::get<1>(cost) != std::get<1>(least) ||
          result_.remedies.size() == most_remedies) {
        break;
      }
      result_.remedies.push_back(
          remedy_for(job_, conditions_, *group.first, std::move(group.second), machines_, now_));
    }
  }

  /// Whether some machine fails only conditions that read the clock, or what its owner is doing.
  [[nodiscard]] bool may_come_to_suit() const {
    const auto varies = [&](std::size_t index, const Ad& machine) {
      const auto& clause = conditions_[index].clause;
      if (!clause) return false;
      classad::Trace trace;
      evaluate(*clause, job_, {.now = now_, .target = &machine, .trace = &trace});
      const auto read = classad::references(*clause, job_).target;
      return trace.volatile_result || any_changes(classad::references(read, machine).own);
    };
    return std::ranges::any_of(failing_, [&](const auto& entry) {
      return std::ranges::all_of(entry.first,
                                 [&](std::size_t index) { return varies(index, *entry.second[0]); });
    });
  }

  const Ad& job_;
  std::span<const Candidate> machines_;
  UnixSeconds now_;
  std::vector<Condition> conditions_;
  /// The machines that do not suit the job, by what they fail.
  std::map<Positions, std::vector<const Ad*>> failing_;
  std::map<std::tuple<std::string, std::string, bool>, std::size_t> refusal_positions_;
  Analysis result_;
};

}  // namespace

Analysis analyse(const Ad& job, std::span<const Candidate> machines, UnixSeconds now) {
  return Analyst(job, machines, now).run();
}

std::string cause_text(const Analysis& analysis) {
  std::vector<std::string> texts(analysis.causes.size());
  std::ranges::transform(analysis.causes, texts.begin(), &Cause::text);
  return joined(texts, "; ");
}

}  // namespace kettle::cli
