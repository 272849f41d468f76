#pragma once

#include <cstddef>
#include <cstdint>

/// docs/expressions.md states each of these.
namespace kettle::classad::limits {

constexpr std::size_t name_bytes = 255;
/// Spellings that one process takes from outside. A name with capitals counts for its lower case too.
constexpr std::size_t names = 250'000;
/// The same for each of the rooms in internal/names.hpp.
constexpr std::size_t names_in_room = 50'000;

constexpr std::size_t text_bytes = 8U << 20U;
/// Operators, names and constants in one expression. A long string counts once more for each
/// `bytes_per_term`.
constexpr std::size_t terms = 250'000;
constexpr std::size_t bytes_per_term = 64;
/// A run of operators of one precedence is one level, however long.
constexpr std::size_t nesting = 500;

/// The budget of one evaluation.
constexpr std::uint64_t steps = 2'000'000;
/// Levels of nesting, added up over the attributes being followed.
constexpr std::size_t evaluation_depth = 2'000;
constexpr std::size_t evaluation_bytes = 16U << 20U;

}  // namespace kettle::classad::limits
