#pragma once

// The bounds on a submission. docs/submit-files.md states them.
//
// A stored cluster is compiled again, under these limits, whenever a node starts. So a limit may only ever be
// raised, and what work.hpp charges towards one only lowered.

#include <cstddef>
#include <cstdint>

namespace kettle::submit::limits {

constexpr std::size_t mib = std::size_t{1} << 20;

constexpr std::uint32_t jobs = 20'000'000;
constexpr std::size_t statements = 10'000;
/// Keys in force at one statement, and their text.
constexpr std::size_t commands = 10'000;
constexpr std::size_t statement_bytes = 2 * mib;
constexpr std::size_t variables = 1'000;
/// A line, an item, or a value once its macros are expanded.
constexpr std::size_t value_bytes = mib;
constexpr std::size_t environment_bytes = mib;
constexpr std::size_t file_bytes = 256 * mib;
constexpr std::size_t item_bytes = 1024 * mib;

constexpr int macro_depth = 100;
constexpr int include_depth = 20;
constexpr std::size_t includes = 1'000;

/// In the units of work.hpp. A job's work is what is done again each time that it is made, and its
/// statement's includes what the jobs share. Both may be more by `work_per_item_byte` for each byte of the
/// item.
constexpr std::size_t work_per_job = mib / 2;
constexpr std::size_t work_per_statement = 16 * mib;
constexpr std::size_t work_per_item_byte = 16;
constexpr std::size_t work_per_submission = 256 * mib;
/// What the statements of a cluster keep once they are compiled.
constexpr std::size_t compiled_bytes = 128 * mib;
/// Of filling in one job's `$$()`.
constexpr std::size_t work_per_match = 4 * mib;

/// Of finding the logs of jobs that each have their own. A job's share is about what opening a file takes.
constexpr std::uint64_t work_for_logs(std::uint64_t job_count) {
  return 4 * std::uint64_t{work_per_submission} + job_count * 8192;
}

}  // namespace kettle::submit::limits
