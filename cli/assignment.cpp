#include "cli/assignment.hpp"

#include <filesystem>

#include "config/submit/words.hpp"
#include "messages/text.hpp"

namespace kettle::cli {

bool is_assignment(std::string_view word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string_view::npos) return false;
  const std::string_view key = trim(word.substr(0, equals));
  std::error_code unknown;
  return submit::is_name(key.substr(key.starts_with('+') ? 1 : 0)) &&
         !std::filesystem::is_regular_file(word, unknown);
}

}  // namespace kettle::cli
