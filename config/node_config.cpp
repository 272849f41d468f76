#include "config/node_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "config/node_config_values.hpp"
#include "messages/classad/long_form.hpp"
#include "messages/text.hpp"

namespace kettle {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using namespace setting_values;
using Type = TomlValue::Type;

struct Reading {
  const TomlValue& value;
  NodeConfig& config;
  const fs::path& folder;
};

template <class Field, class Value>
Result<> store(Field& field, Result<Value> value) {
  if (!value) return fail(value.error());
  field = static_cast<Field>(std::move(*value));
  return {};
}

struct Setting {
  std::string_view table;
  std::string_view key;
  /// Null for a table.
  Result<> (*read)(Reading) = nullptr;
};

constexpr std::string_view attributes_table = "execute.attributes";
constexpr std::string_view plugins_table = "execute.plugins";

// clang-format off
constexpr auto settings = std::to_array<Setting>({
  {"", "roles", [](Reading r) { return store(r.config.roles, read_roles(r.value)); }},
  {"", "name", [](Reading r) { return store(r.config.name, read_node_name(r.value)); }},
  {"", "listen", [](Reading r) { return store(r.config.listen, read_address(r.value)); }},
  {"", "public_address", [](Reading r) { return store(r.config.public_address, read_public_address(r.value)); }},
  {"", "invitation_file", [](Reading r) { return store(r.config.invitation_file, read_path(r.value, r.folder)); }},
  {"", "file_system_domain",
   [](Reading r) { return store(r.config.file_system_domain, read_text(r.value, "a name in quotes")); }},

  {"", "submit"},
  {"submit", "lease", [](Reading r) { return store(r.config.submit.lease, read_duration(r.value, 1s, 24h)); }},
  {"submit", "max_transfers",
   [](Reading r) { return store(r.config.submit.max_transfers, read_integer(r.value, 1, 100'000)); }},
  {"submit", "transfer_bandwidth",
   [](Reading r) { return store(r.config.submit.transfer_bandwidth, read_size(r.value, 1, "64K")); }},
  {"submit", "spool", [](Reading r) { return store(r.config.submit.spool, read_path(r.value, r.folder)); }},

  {"", "execute"},
  {"execute", "cpus", [](Reading r) { return store(r.config.execute.cpus, read_integer(r.value, 0, 1'000'000)); }},
  {"execute", "memory",
   [](Reading r) { return store(r.config.execute.memory_mib, read_size(r.value, 1 << 20, "1M")); }},
  {"execute", "disk", [](Reading r) { return store(r.config.execute.disk_kib, read_size(r.value, 1 << 10, "1M")); }},
  {"execute", "start", [](Reading r) { return store(r.config.execute.start, read_expression(r.value)); }},
  {"execute", "scratch", [](Reading r) { return store(r.config.execute.scratch, read_path(r.value, r.folder)); }},
  {"execute", "max_vacate_time",
   [](Reading r) { return store(r.config.execute.max_vacate_time, read_duration(r.value, 0s, 24h)); }},
  {"execute", "first_slot_uid",
   [](Reading r) { return store(r.config.execute.first_slot_uid, read_integer(r.value, 1000, 2'000'000'000)); }},
  {"execute", "input_cache",
   [](Reading r) { return store(r.config.execute.input_cache_bytes, read_size_or_false(r.value)); }},
  {"execute", "java", [](Reading r) { return store(r.config.execute.java, read_path_or_false(r.value, r.folder)); }},
  {"execute", "container_runtime",
   [](Reading r) { return store(r.config.execute.container_runtime, read_path_or_false(r.value, r.folder)); }},
  {"execute", "attributes"},
  {"execute", "plugins"},

  {"", "log"},
  {"log", "level", [](Reading r) { return store(r.config.log.level, read_log_level(r.value)); }},
  {"log", "max_size", [](Reading r) { return store(r.config.log.max_bytes, read_size(r.value, 1, "1K")); }},
  {"log", "rotated_files", [](Reading r) { return store(r.config.log.rotated_files, read_integer(r.value, 0, 1000)); }},
});
// clang-format on

std::string full_name(std::string_view table, std::string_view key) {
  return table.empty() ? std::string(key) : fmt::format("{}.{}", table, key);
}

std::string place_of(std::string_view table) {
  return table.empty() ? "at the top, before any [table]" : fmt::format("under [{}]", table);
}

const Setting* find_setting(std::string_view table, std::string_view key) {
  const auto* found = std::ranges::find_if(settings, [&](const Setting& setting) {
    return setting.table == table && equal_ignoring_case(setting.key, key);
  });
  return found == settings.end() ? nullptr : found;
}

std::string advise(std::string_view table, std::string_view key) {
  // This table's keys come first, so that they win a tie.
  std::vector<Setting> candidates(settings.begin(), settings.end());
  const auto elsewhere = std::stable_partition(
      candidates.begin(), candidates.end(), [&](const Setting& setting) { return setting.table == table; });
  std::vector<std::string_view> keys(candidates.size());
  std::ranges::transform(candidates, keys.begin(), &Setting::key);

  const auto nearest = nearest_word(key, keys);
  if (!nearest) return "the keys here are " + join(std::span(keys).first(elsewhere - candidates.begin()));
  const Setting& meant = *std::ranges::find(candidates, *nearest, &Setting::key);
  if (meant.read == nullptr) return fmt::format("did you mean [{}]?", full_name(meant.table, meant.key));
  if (meant.table == table) return fmt::format("did you mean '{}'?", meant.key);
  return fmt::format("'{}' belongs {}", meant.key, place_of(meant.table));
}

std::string describe_unknown(std::string_view table, const TomlValue& entry) {
  if (table.empty() && to_lower(entry.key) == "fair_share")
    return "[fair_share] is not supported by this version";
  if (table.empty() && to_lower(entry.key) == "site") return "[[site]] is not supported by this version";
  const std::string what =
      entry.type == Type::table
          ? fmt::format("table [{}]", printable(full_name(table, entry.key)))
          : fmt::format("key '{}'{}", printable(entry.key), table.empty() ? "" : " " + place_of(table));
  return fmt::format("unknown {}; {}", what, advise(table, entry.key));
}

/// A setting that was appended to a file must not become an attribute, nor an attribute undo a setting.
const Setting* setting_mistaken_for(std::string_view attribute) {
  constexpr auto advertised = std::to_array<std::string_view>({"name", "cpus", "memory", "disk", "start"});
  const std::string lowered = to_lower(attribute);
  const std::string_view key = std::ranges::count(advertised, lowered) > 0 ? lowered : attribute;
  const auto* found = std::ranges::find_if(
      settings, [&](const Setting& setting) { return setting.key == key && setting.read != nullptr; });
  return found == settings.end() ? nullptr : found;
}

Result<> add_attribute(classad::Ad& attributes, const TomlValue& entry) {
  if (const Setting* setting = setting_mistaken_for(entry.key)) {
    return refuse(fmt::format("this is not an attribute to add; '{}' belongs {}", setting->key,
                              place_of(setting->table)));
  }
  const auto name = classad::Name::from_input(entry.key);
  if (!name) return fail(name.error());
  if (classad::to_text(*name) != entry.key) {
    return refuse(
        "an attribute's name has only ASCII letters, digits and underscores, does not begin with a "
        "digit, and is not a word of the expression language");
  }
  if (attributes.find(*name) != nullptr)
    return refuse("it is set twice, since attributes' names ignore case");
  return read_attribute(entry).map([&](classad::Expr expr) { attributes.set(*name, std::move(expr)); });
}

Result<> add_plugin(ExecuteConfig& config, const TomlValue& entry, const fs::path& folder) {
  const Setting* setting = setting_mistaken_for(entry.key);
  if (setting != nullptr) {
    return refuse(
        fmt::format("this is not a URL scheme; '{}' belongs {}", setting->key, place_of(setting->table)));
  }
  const std::string scheme = to_lower(entry.key);
  if (scheme.empty() || scheme[0] < 'a' ||
      scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-.") != std::string::npos) {
    return refuse(
        "a URL scheme is what comes before ://, and is a letter and then letters, digits, +, - and .");
  }
  if (config.plugins.contains(scheme)) return refuse("it is set twice, since schemes ignore case");
  return store(config.plugins[scheme], read_path(entry, folder));
}

class Reader {
 public:
  explicit Reader(const fs::path& path) : path_(path) {
    std::error_code ignored;
    folder_ = fs::absolute(path, ignored).parent_path();
  }

  Result<NodeConfig> read(const TomlValue& document) {
    return read_table("", document).map([&] { return std::move(config_); });
  }

 private:
  Result<> read_table(std::string_view table, const TomlValue& value) {
    for (const TomlValue& entry : value.items) {
      if (auto read = read_entry(table, entry); !read) return read;
    }
    return {};
  }

  Result<> read_entry(std::string_view table, const TomlValue& entry) {
    const std::string name = full_name(table, entry.key);
    const auto placed = [&](const Error& error) {
      const std::string hint =
          error.message.find("U+") == std::string::npos ? spot_lookalike(entry.text) : "";
      return error_at(path_, entry.line, fmt::format("{}: {}{}", printable(name), error.message, hint));
    };
    if (table == attributes_table) return add_attribute(config_.execute.attributes, entry).map_error(placed);
    if (table == plugins_table) return add_plugin(config_.execute, entry, folder_).map_error(placed);
    const Setting* setting = find_setting(table, entry.key);
    if (setting == nullptr) return fail(error_at(path_, entry.line, describe_unknown(table, entry)));
    if (setting->read != nullptr) {
      return note_first_use(*setting, entry)
          .and_then([&] {
            return setting->read({entry, config_, folder_});
          })
          .map_error(placed);
    }
    if (entry.type != Type::table)
      return fail(placed(expected(fmt::format("the table [{}]", name), entry).value()));
    return read_table(full_name(table, setting->key), entry);
  }

  /// TOML itself tells `cpus` from `CPUS`.
  Result<> note_first_use(const Setting& setting, const TomlValue& entry) {
    const auto noted = lines_.emplace(&setting, entry.line);
    if (noted.second) return {};
    return refuse(fmt::format("it is set on line {} too, since keys ignore case", noted.first->second));
  }

  const fs::path& path_;
  fs::path folder_;
  NodeConfig config_;
  std::map<const Setting*, std::size_t> lines_;
};

}  // namespace

Result<NodeConfig> parse_node_config(std::string_view text, const fs::path& path) {
  return parse_toml(text, path).and_then([&](const TomlValue& document) {
    return Reader(path).read(document);
  });
}

std::vector<std::string> node_setting_names() {
  std::vector<std::string> names;
  for (const Setting& setting : settings) {
    if (setting.read != nullptr) names.push_back(full_name(setting.table, setting.key));
  }
  return names;
}

}  // namespace kettle
