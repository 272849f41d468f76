#pragma once

#include "runtime/store/database.hpp"
#include "runtime/store/recovered.hpp"

namespace kettle {

Result<Recovered> recover(Database& database);

}  // namespace kettle
