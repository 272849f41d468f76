#include "config/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "messages/text.hpp"

namespace kettle {
namespace {

struct Unit {
  std::string_view name;
  double scale;
};

// clang-format off
constexpr auto units_in_bytes = std::to_array<Unit>({
    {"", 0x1p20}, {"B", 1},
    {"K", 0x1p10}, {"KB", 0x1p10}, {"KiB", 0x1p10},
    {"M", 0x1p20}, {"MB", 0x1p20}, {"MiB", 0x1p20},
    {"G", 0x1p30}, {"GB", 0x1p30}, {"GiB", 0x1p30},
    {"T", 0x1p40}, {"TB", 0x1p40}, {"TiB", 0x1p40},
    {"P", 0x1p50}, {"PB", 0x1p50}, {"PiB", 0x1p50}});
// clang-format on

constexpr auto units_in_nanoseconds = std::to_array<Unit>(
    {{"", 1e9}, {"ms", 1e6}, {"s", 1e9}, {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9}});

/// It leaves room to add a result to another, or to the time.
constexpr double largest_quantity = 0x1p61;

Result<std::int64_t> parse_quantity(std::string_view text, std::span<const Unit> units,
                                    std::string_view kind) {
  text = trim(text);
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string_view name = trim(text.substr(digits));
  const auto unit =
      std::ranges::find_if(units, [&](Unit each) { return equal_ignoring_case(each.name, name); });
  double number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + digits, number);
  if (parsed.ec != std::errc{} || parsed.ptr != text.data() + digits || unit == units.end()) {
    return fail(ErrorCode::invalid_input, fmt::format("\"{}\" is not {}", printable(text), kind));
  }
  if (number * unit->scale > largest_quantity) {
    return fail(ErrorCode::limit_exceeded, fmt::format("\"{}\" is too large", printable(text)));
  }
  return std::llround(number * unit->scale);
}

}  // namespace

Result<std::int64_t> parse_size(std::string_view text) {
  return parse_quantity(text, units_in_bytes, R"(a size such as "16G" or "512 MB", or a number of MB)");
}

Result<Duration> parse_duration(std::string_view text) {
  return parse_quantity(text, units_in_nanoseconds,
                        R"(a duration such as "30s", "2m" or "24h", or a number of seconds)")
      .map([](std::int64_t count) { return Duration(std::chrono::nanoseconds(count)); });
}

}  // namespace kettle
