#include "config/submit/commands.hpp"

#include <array>

#include "config/submit/words.hpp"

namespace kettle::submit {
namespace {

const MapIgnoringCase<const Command*>& commands_by_key() {
  static const auto index = [] {
    MapIgnoringCase<const Command*> keys;
    for (const CommandGroup& group : command_groups()) {
      for (const Command& command : group.commands) {
        for (const std::string_view spelling : spellings_of(command)) keys.emplace(spelling, &command);
      }
    }
    return keys;
  }();
  return index;
}

/// Keys that people guess, and that are too far from the command for spelling to find it.
struct Guess {
  std::string_view keys;
  std::string_view command;
};

constexpr auto guesses = std::to_array<Guess>({
    {"request_gpu_memory request_gpus_memory gpu_memory", "gpus_minimum_memory"},
    {"num_retries retries retry", "max_retries"},
    {"memory mem", "request_memory"},
    {"cpus cores", "request_cpus"},
    {"disk", "request_disk"},
    {"gpus", "request_gpus"},
});

/// Any word may name a resource, so only a slip of one letter counts. `tpus` is no slip for `cpus`.
std::string_view request_mistyped_as(std::string_view resource) {
  constexpr auto standard = std::to_array<std::string_view>({"cpus", "gpus", "memory", "disk"});
  const auto nearest = nearest_word(resource, standard);
  if (!nearest || equal_ignoring_case(resource.substr(1), "pus")) return {};
  return find_command("request_" + std::string(*nearest))->name;
}

}  // namespace

std::vector<std::string_view> spellings_of(const Command& command) {
  std::vector<std::string_view> spellings = split(command.aliases, " ");
  spellings.insert(spellings.begin(), command.name);
  if (!command.attribute.empty() && command.attribute_is_alias) spellings.push_back(command.attribute);
  return spellings;
}

const Command* find_command(std::string_view key) {
  const auto found = commands_by_key().find(key);
  return found == commands_by_key().end() ? nullptr : found->second;
}

std::string_view nearest_command(std::string_view key) {
  for (const Guess& guess : guesses) {
    if (is_one_of(key, guess.keys)) return guess.command;
  }
  if (const auto resource = custom_resource_of(key); !resource.empty()) return request_mistyped_as(resource);
  std::vector<std::string_view> candidates;
  for (const CommandGroup& group : command_groups()) {
    for (const Command& command : group.commands) {
      if (equal_ignoring_case(key, command.attribute)) return command.name;
      for (const std::string_view spelling : spellings_of(command)) candidates.push_back(spelling);
    }
  }
  const auto nearest = nearest_word(key, candidates);
  return nearest ? find_command(*nearest)->name : std::string_view();
}

std::string_view custom_resource_of(std::string_view key) {
  constexpr std::string_view prefix = "request_";
  if (!starts_ignoring_case(key, prefix) || find_command(key) != nullptr) return {};
  const std::string_view resource = key.substr(prefix.size());
  // HTCondor takes these for mistakes, not for resources.
  const bool valid = resource.size() >= 2 && is_letter(resource.front()) &&
                     resource.find('.') == std::string_view::npos &&
                     !is_one_of(resource, "cpu gpu gpu_memory gpus_memory");
  return valid ? resource : std::string_view();
}

std::string_view container_service_of(std::string_view key) {
  constexpr std::string_view suffix = "_container_port";
  if (key.size() <= suffix.size() || key.find('.') != std::string_view::npos) return {};
  const std::string_view service = key.substr(0, key.size() - suffix.size());
  return equal_ignoring_case(key.substr(service.size()), suffix) ? service : std::string_view();
}

bool is_service_setting(std::string_view key) {
  const std::string lowered = to_lower(key);
  // A token's handle may follow either.
  return !container_service_of(key).empty() || lowered.find("_oauth_permissions") != std::string::npos ||
         lowered.find("_oauth_resource") != std::string::npos;
}

}  // namespace kettle::submit
