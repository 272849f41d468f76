#include "config/node_config_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "config/units.hpp"
#include "messages/text.hpp"

namespace kettle::setting_values {
namespace {

namespace fs = std::filesystem;
using Type = TomlValue::Type;

constexpr std::size_t max_name_length = 64;

bool is_quantity(const TomlValue& value) {
  return value.type == Type::string || value.type == Type::integer || value.type == Type::real;
}

bool is_false(const TomlValue& value) { return value.type == Type::boolean && value.integer == 0; }

}  // namespace

tl::unexpected<Error> refuse(std::string cause) { return fail(ErrorCode::invalid_input, std::move(cause)); }

tl::unexpected<Error> expected(std::string_view what, const TomlValue& found) {
  return refuse(fmt::format("expected {}, not {}", what, describe(found)));
}

std::string join(std::span<const std::string_view> words) {
  std::string list;
  for (const std::string_view word : words) list.append(list.empty() ? "" : ", ").append(word);
  return list;
}

Result<std::int64_t> read_integer(const TomlValue& value, std::int64_t least, std::int64_t most) {
  if (value.type == Type::integer && value.integer >= least && value.integer <= most) return value.integer;
  const std::string_view hint = value.type == Type::string ? " without quotes" : "";
  return expected(fmt::format("a whole number from {} to {}{}", least, most, hint), value);
}

Result<std::int64_t> read_size(const TomlValue& value, std::int64_t unit, std::string_view least) {
  if (!is_quantity(value)) return expected(R"(a size such as "16G")", value);
  const auto bytes = parse_size(value.text);
  if (bytes && *bytes < *parse_size(least))
    return expected(fmt::format("a size of at least {}", least), value);
  return bytes.map([&](std::int64_t count) { return count / unit; });
}

Result<std::int64_t> read_size_or_false(const TomlValue& value) {
  if (is_false(value)) return 0;
  if (!is_quantity(value)) return expected(R"(a size such as "16G", or false)", value);
  return parse_size(value.text);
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

Result<fs::path> read_path_or_false(const TomlValue& value, const fs::path& folder) {
  if (is_false(value)) return fs::path();
  if (value.type != Type::string || equal_ignoring_case(value.text, "false")) {
    return expected("a path in quotes, or false without them", value);
  }
  return read_path(value, folder);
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

}  // namespace kettle::setting_values
