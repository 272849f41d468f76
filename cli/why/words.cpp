#include "cli/why/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "messages/text.hpp"

namespace kettle::cli {

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string joined(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(&part == parts.data() ? "" : separator).append(part);
  return text;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_./-").find(letter) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char& letter : text) word += letter == '\'' ? "'\\''" : std::string_view(&letter, 1);
  return word + '\'';
}

std::string request_command(std::string_view resource) { return "request_" + to_lower(resource); }

std::string amount_text(std::string_view resource, std::int64_t amount) {
  const bool is_disk = equal_ignoring_case(resource, "Disk");
  if (!is_disk && !equal_ignoring_case(resource, "Memory")) return std::to_string(amount);
  // A request that is 1 MB too large must not read the same as the offer, so little is rounded.
  constexpr std::int64_t step = 1024;
  constexpr std::int64_t most_digits = 1'000'000;
  std::string_view units = is_disk ? "KMGTPE" : "MGTPE";
  for (; amount >= step && (amount % step == 0 || amount >= most_digits); units.remove_prefix(1)) {
    if (units.size() == 1) break;
    amount /= step;
  }
  return fmt::format("{} {}B", amount, units.front());
}

}  // namespace kettle::cli
