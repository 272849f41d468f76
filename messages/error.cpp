#include "messages/error.hpp"

#include <system_error>

namespace kettle {

Error system_error(std::string_view what, int system_code) {
  return {ErrorCode::system, std::string(what) + ": " + std::generic_category().message(system_code),
          system_code};
}

}  // namespace kettle
