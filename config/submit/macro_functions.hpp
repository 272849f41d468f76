#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/submit/macros.hpp"

namespace kettle::submit {

/// What `$(Node)` gives in the parallel universe, where HTCondor fills it in as each node starts.
constexpr std::string_view node_placeholder = "#pArAlLeLnOdE#";

/// `$ENV(...)`, `$INT(...)`, `$Fnx(...)` and the rest.
class MacroFunctions {
 public:
  explicit MacroFunctions(Expander& expander) : expander_(expander) {}

  /// False if there is no such function.
  bool append(std::string& out, std::string_view function, std::string_view body);

 private:
  std::string environment(std::string_view body);
  std::string integer(std::string_view body);
  std::string real(std::string_view body);
  std::string string(std::string_view body);
  std::string evaluated(std::string_view body);
  std::string choice(std::string_view body);
  std::string random_choice(std::string_view body);
  std::string random_integer(std::string_view body);
  std::string substring(std::string_view body);
  std::string basename(std::string_view body);
  std::string dirname(std::string_view body);
  std::string path_parts(std::string_view options, std::string_view body);

  /// The value of the macro that `argument` names, or else the argument itself.
  std::string resolve(std::string_view argument);
  std::int64_t integer_argument(std::string_view argument);
  /// The arguments themselves, or the list in the macro that a lone one names.
  std::vector<std::string> choices(std::string_view arguments);
  std::uint64_t draw();

  Expander& expander_;
};

}  // namespace kettle::submit
