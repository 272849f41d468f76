#include "config/node_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "config/node_config_document.hpp"
#include "config/units.hpp"
#include "messages/classad/long_form.hpp"
#include "messages/text.hpp"

namespace kettle {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Type = TomlValue::Type;

constexpr std::size_t max_name_length = 64;

tl::unexpected<Error> refuse(std::string cause) { return fail(ErrorCode::invalid_input, std::move(cause)); }

tl::unexpected<Error> expected(std::string_view what, const TomlValue& found) {
  return refuse(fmt::format("expected {}, not {}", what, describe(found)));
}

std::string join(std::span<const std::string_view> words) {
  std::string list;
  for (const std::string_view word : words) list.append(list.empty() ? "" : ", ").append(word);
  return list;
}

// Each of these reads one kind of value. Its error gives the cause, and the caller adds the place.

Result<std::int64_t> read_integer(const TomlValue& value, std::int64_t least, std::int64_t most) {
  if (value.type == Type::integer && value.integer >= least && value.integer <= most) return value.integer;
  const std::string_view hint = value.type == Type::string ? " without quotes" : "";
  return expected(fmt::format("a whole number from {} to {}{}", least, most, hint), value);
}

bool is_quantity(const TomlValue& value) {
  return value.type == Type::string || value.type == Type::integer || value.type == Type::real;
}

/// In multiples of `unit` bytes.
Result<std::int64_t> read_size(const TomlValue& value, std::int64_t unit, std::string_view least) {
  if (!is_quantity(value)) return expected(R"(a size such as "16G")", value);
  const auto bytes = parse_size(value.text);
  if (bytes && *bytes < *parse_size(least))
    return expected(fmt::format("a size of at least {}", least), value);
  return bytes.map([&](std::int64_t count) { return count / unit; });
}

Result<Duration> read_duration(const TomlValue& value, std::chrono::seconds least, std::chrono::hours most) {
  if (!is_quantity(value)) return expected(R"(a duration such as "30s")", value);
  auto duration = parse_duration(value.text);
  if (!duration || (*duration >= least && *duration <= most)) return duration;
  return expected(fmt::format("a duration from {}s to {}h", least.count(), most.count()), value);
}

Result<std::string> read_text(const TomlValue& value, std::string_view what) {
  if (value.type != Type::string || value.text.empty()) return expected(what, value);
  if (printable(value.text) == value.text) return value.text;
  return refuse(fmt::format(R"({} has a control character; between double quotes, a backslash is written \\)",
                            describe(value)));
}

/// The index of the choice.
Result<std::size_t> read_choice(const TomlValue& value, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, value.text);
  if (value.type == Type::string && found != choices.end()) return found - choices.begin();
  return expected("one of " + join(choices), value);
}

Result<Roles> read_roles(const TomlValue& value) {
  constexpr auto names = std::to_array<std::string_view>({"manager", "submit", "execute"});
  constexpr std::array known{Roles::manager, Roles::submit, Roles::execute};
  if (value.type != Type::array || value.items.empty()) {
    return expected(R"(a list such as ["manager", "submit", "execute"])", value);
  }
  Roles roles = Roles::none;
  for (const TomlValue& item : value.items) {
    const auto index = read_choice(item, names);
    if (!index) return fail(index.error());
    roles = roles | known.at(*index);
  }
  return roles;
}

Result<LogLevel> read_log_level(const TomlValue& value) {
  constexpr auto names = std::to_array<std::string_view>({"debug", "info", "warning", "error"});
  return read_choice(value, names).map([](std::size_t index) { return static_cast<LogLevel>(index); });
}

Result<std::string> read_node_name(const TomlValue& value) {
  if (value.type == Type::string && value.text.size() <= max_name_length && is_host_name(value.text)) {
    return value.text;
  }
  return expected(
      fmt::format("a string of 1 to {} ASCII letters, digits, dots, dashes and underscores", max_name_length),
      value);
}

Result<HostPort> read_address(const TomlValue& value) {
  return read_text(value, R"(an address such as "0.0.0.0:9620")").and_then(parse_host_port);
}

Result<HostPort> read_public_address(const TomlValue& value) {
  auto address = read_address(value);
  if (!address || (address->port != 0 && address->host != "0.0.0.0" && address->host != "::")) return address;
  return expected("a host and a port that other nodes can dial", value);
}

Result<fs::path> read_path(const TomlValue& value, const fs::path& folder) {
  const auto text = read_text(value, "a path in quotes");
  if (!text) return fail(text.error());
  if (text->starts_with('~')) return refuse("~ is not expanded here; write the folder out in full");
  return folder / *text;
}

Result<classad::Expr> read_expression(const TomlValue& value) {
  if (value.type == Type::boolean) return classad::Expr(classad::Value(value.integer != 0));
  if (value.type != Type::string) return expected("an expression in quotes", value);
  auto expr = classad::parse(value.text);
  if (!expr) return refuse("the expression does not parse: " + expr.error().message);
  return expr;
}

Result<classad::Expr> read_attribute(const TomlValue& value) {
  using classad::Expr;
  switch (value.type) {
    case Type::string: return Expr(classad::Value(value.text));
    case Type::integer: return Expr(classad::Value(value.integer));
    case Type::real: return Expr(classad::Value(value.real));
    case Type::boolean: return read_expression(value);
    case Type::array: {
      std::vector<Expr> items;
      for (const TomlValue& item : value.items) {
        auto expr = read_attribute(item);
        if (!expr) return expr;
        items.push_back(std::move(*expr));
      }
      return Expr(classad::Value::list(std::move(items)));
    }
    default:
      if (value.items.size() == 1 && equal_ignoring_case(value.items[0].key, "expr"))
        return read_expression(value.items[0]);
      return expected(R"(a string, a number, true, false, a list or { expr = "..." })", value);
  }
}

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
  {"execute", "attributes"},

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
