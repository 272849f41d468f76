#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace kettle::submit {

enum class ValueType : std::uint8_t {
  text,
  /// Text that may stand in double quotes, which are dropped.
  label,
  /// Made absolute, from `initialdir`.
  path,
  /// A path that stays as it is written.
  stream,
  list,
  words,
  boolean,
  integer,
  size,
  signal,
  choice,
  expression,
};

/// What Kettle does about a command.
struct Support {
  enum class Level : std::uint8_t {
    /// It has its effect, which may be only to label the job or to feed matching.
    honoured,
    /// A convenience that Kettle lacks. The job runs without it, after a warning.
    ignored,
    /// The job would not run as written without it.
    refused,
  };

  Level level;
  /// The blank-separated values that ask for just what Kettle does anyway.
  std::string_view unless;
};

/// One row of the table from which parsing, spelling suggestions and the reference page all come.
struct Command {
  std::string_view name;
  /// Blank-separated.
  std::string_view aliases;
  ValueType type = ValueType::text;
  std::string_view attribute;
  Support support;
  std::string_view help;
  /// A rule of its own translates it. Otherwise its value, read as `type`, becomes `attribute`.
  bool has_rule = false;
  /// As it is for most in HTCondor.
  bool attribute_is_alias = true;
};

struct CommandGroup {
  std::string_view title;
  std::span<const Command> commands;
};

std::span<const CommandGroup> command_groups();

/// By name or alias, in any case. Null if there is none.
const Command* find_command(std::string_view key);
/// Its name, then its aliases.
std::vector<std::string_view> spellings_of(const Command& command);
/// The name of the command that `key` is most likely a misspelling of. Empty if none is close.
std::string_view nearest_command(std::string_view key);

/// "licenses" of "request_licenses". Empty unless the key asks for a resource that no command does.
std::string_view custom_resource_of(std::string_view key);
/// "http" of "http_container_port". Empty for any other key.
std::string_view container_service_of(std::string_view key);
/// Whether the key is a setting of a service that the file names: a container's port, or a token's scope.
bool is_service_setting(std::string_view key);

}  // namespace kettle::submit
