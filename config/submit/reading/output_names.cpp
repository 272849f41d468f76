#include "config/submit/reading/output_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <set>

namespace kettle::submit {
namespace {

constexpr std::size_t most_names = 20'000;

std::string normal(std::string_view path) {
  return std::filesystem::path(path.substr(0, PATH_MAX)).lexically_normal();
}

std::string normal_key(std::string_view key) { return normal(key.substr(0, key.find_last_not_of('/') + 1)); }

std::string arrival_name(const std::string& listed, bool keeps_folders) {
  if (keeps_folders && !listed.starts_with('/') && !listed.starts_with("../") && listed != ".")
    return normal_key(listed);
  return listed == "." ? "" : std::string(base_name(listed));
}

bool is_at_or_below(std::string_view path, const std::set<std::string_view>& names) {
  while (!names.contains(path)) {
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) return false;
    path = path.substr(0, slash);
  }
  return true;
}

bool is_above(const std::string& folder, const std::set<std::string_view>& names) {
  const std::string start = folder + "/";
  const auto next = names.lower_bound(start);
  return next != names.end() && next->starts_with(start);
}

bool is_filled_in_later(std::string_view name) { return name.find("$$(") != std::string_view::npos; }

}  // namespace

void OutputNames::check(const classad::Ad& job, const NamedValues& remaps, std::size_t statement) {
  if (names_looked_at_ > most_names) return;
  const bool keeps_folders = classad::boolean_of("PreserveRelativePaths"_attr, job).value_or(false);
  std::vector<Output> outputs;
  for (const std::string_view name : split(constant_string("TransferOutput"_attr, job), ",")) {
    const std::string listed = normal(name);
    outputs.push_back({listed, arrival_name(listed, keeps_folders)});
  }
  names_looked_at_ += 1 + outputs.size() + remaps.size();
  note_matches(outputs, remaps, statement);
  check_collisions(outputs, remaps, statement);
}

void OutputNames::note_matches(const std::vector<Output>& outputs, const NamedValues& remaps,
                               std::size_t statement) {
  std::set<std::string_view> listed;
  std::set<std::string_view> arriving{"_condor_stdout", "_condor_stderr"};
  bool any_may_arrive = outputs.empty();
  for (const Output& output : outputs) {
    listed.insert(output.listed);
    arriving.insert(output.arrives_as);
    any_may_arrive = any_may_arrive || output.arrives_as.empty() || is_filled_in_later(output.listed);
  }
  for (const auto& remap : remaps) {
    const std::string key = normal_key(remap.first);
    auto& unmatched_in = unmatched_.try_emplace(key, statement).first->second;
    if (any_may_arrive || is_filled_in_later(key) || is_at_or_below(key, listed) ||
        is_at_or_below(key, arriving) || is_above(key, arriving)) {
      unmatched_in.reset();
    }
  }
}

void OutputNames::check_collisions(const std::vector<Output>& outputs, const NamedValues& remaps,
                                   std::size_t statement) {
  if (outputs.size() < 2 || draft_.has_warned("output name")) return;
  std::map<std::string, std::string_view> targets;
  for (const auto& remap : remaps) targets.emplace(normal_key(remap.first), remap.second);
  // By the name of arrival, and where a remap then sends it.
  std::map<std::pair<std::string_view, std::string_view>, std::string_view> seen;
  for (const Output& output : outputs) {
    if (output.arrives_as.empty()) continue;
    auto remap = targets.find(output.listed);
    if (remap == targets.end()) remap = targets.find(output.arrives_as);
    const std::string_view target = remap == targets.end() ? std::string_view() : remap->second;
    const std::string_view other = seen.try_emplace({output.arrives_as, target}, output.listed).first->second;
    if (normal_key(other) == normal_key(output.listed)) continue;
    return draft_.warn("output name", draft_.place_of(statement, "transfer_output_files"),
                       fmt::format("the outputs {} and {} both arrive as {}. Remap one with "
                                   "transfer_output_remaps, or add `preserve_relative_paths = true`",
                                   quote(other), quote(output.listed), quote(output.arrives_as)));
  }
}

void OutputNames::finish() {
  // One for each line, since a key may differ from job to job.
  std::set<std::size_t> statements;
  for (const auto& [key, statement] : unmatched_) {
    if (!statement || !statements.insert(*statement).second) continue;
    const Place place = draft_.place_of(*statement, "transfer_output_remaps");
    draft_.warn("unmatched remap " + to_string(place), place,
                fmt::format("the remap of {} matches nothing in transfer_output_files, and so has no effect. "
                            "Correct the name, or list it there",
                            quote(key)));
  }
}

}  // namespace kettle::submit
