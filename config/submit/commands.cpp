#include "config/submit/commands.hpp"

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
  std::vector<std::string_view> candidates;
  for (const CommandGroup& group : command_groups()) {
    for (const Command& command : group.commands) {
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
  // HTCondor takes the singular of its own two for a mistake, not for a resource.
  const bool valid = resource.size() >= 2 && is_letter(resource.front()) &&
                     resource.find('.') == std::string_view::npos && !is_one_of(resource, "cpu gpu");
  return valid ? resource : std::string_view();
}

}  // namespace kettle::submit
