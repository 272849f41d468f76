#pragma once

// The bounds on a submission. docs/submit-files.md states them.

#include <cstddef>
#include <cstdint>

namespace kettle::submit::limits {

constexpr std::size_t mib = std::size_t{1} << 20;

constexpr std::uint32_t jobs = 20'000'000;
constexpr std::size_t statements = 50'000;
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

/// Work is counted in units of about one byte handled.
constexpr std::size_t work_per_job = 4 * mib;
constexpr std::size_t work_per_submission = 256 * mib;

}  // namespace kettle::submit::limits
