#include "runtime/platform/linux/process/kernel_text.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "runtime/files/descriptor.hpp"

namespace kettle::platform {

std::string read_text_at(int folder, const char* name) {
  const Descriptor file(::openat(folder, name, O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 2048> block;
  for (ssize_t size = 0; file && (size = ::read(file.get(), block.data(), block.size())) > 0;) {
    text.append(block.data(), static_cast<std::size_t>(size));
  }
  return text;
}

bool write_text_at(int folder, const char* name, std::string_view text) {
  const Descriptor file(::openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  return file && ::write(file.get(), text.data(), text.size()) == std::ssize(text);
}

std::optional<std::uint64_t> take_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return number;
}

std::uint64_t number_after(std::string_view text, std::string_view key) {
  while (!text.starts_with(key)) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return 0;
    text.remove_prefix(end + 1);
  }
  text.remove_prefix(key.size());
  return take_number(text).value_or(0);
}

}  // namespace kettle::platform
