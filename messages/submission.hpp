#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "messages/fields.hpp"
#include "messages/item_list.hpp"

namespace kettle {

/// One `key = value` line, with its macros unexpanded.
struct SubmitCommand {
  std::string key;
  std::string value;
  KETTLE_FIELDS(key, value)
};

/// One `queue` statement, with every command that is in force at it.
struct QueueStatement {
  std::vector<SubmitCommand> commands;
  /// The macros that each item is split into.
  std::vector<std::string> variables;
  std::uint32_t jobs_per_item = 1;
  /// How many of the description's items are this statement's. With none, it makes `jobs_per_item` jobs.
  std::uint32_t item_count = 0;
  KETTLE_FIELDS(commands, variables, jobs_per_item, item_count)
};

/// A cluster as it travels and is stored. Every file, glob and environment variable has been read,
/// so each job is a pure function of this, the cluster's id and its proc.
struct ClusterDescription {
  /// Where it was submitted from: an absolute path.
  std::string directory;
  /// Behind `$RANDOM_CHOICE` and `$RANDOM_INTEGER`.
  std::uint64_t seed = 0;
  std::vector<QueueStatement> statements;
  /// Those of every statement, in order.
  ItemList items;
  KETTLE_FIELDS(directory, seed, statements, items)
};

}  // namespace kettle
