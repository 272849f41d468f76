#include "messages/principal.hpp"

#include <array>
#include <utility>

namespace kettle {

std::string to_string(Roles roles) {
  static constexpr std::array names{std::pair{Roles::manager, "manager"}, std::pair{Roles::submit, "submit"},
                                    std::pair{Roles::execute, "execute"}, std::pair{Roles::user, "user"},
                                    std::pair{Roles::admin, "admin"},     std::pair{Roles::job, "job"}};
  std::string text;
  for (const auto& [role, name] : names) {
    if (has_any(roles, role)) text.append(text.empty() ? "" : ", ").append(name);
  }
  return text.empty() ? "none" : text;
}

}  // namespace kettle
