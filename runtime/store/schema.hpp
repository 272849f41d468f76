#pragma once

#include <filesystem>

#include "runtime/store/database.hpp"

namespace kettle {

/// Makes the store if it is missing, and brings an older one up to date. One from a newer Kettle, or a file
/// that is not a store, is refused and left as it is.
Result<Database> open_store(const std::filesystem::path& file);

/// A further connection to a store that `open_store` has open.
Result<Database> open_store_for_reading(const std::filesystem::path& file);

}  // namespace kettle
