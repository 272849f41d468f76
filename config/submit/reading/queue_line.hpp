#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kettle::submit {

/// `[start:end:step]`, as in Python.
struct Slice {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> end;
  std::int64_t step = 1;
};

/// What follows `queue`, once its macros are expanded.
struct QueueLine {
  enum class Source : std::uint8_t { none, in, from, from_table, matching, matching_files, matching_folders };

  /// An expression, or empty.
  std::string count;
  std::vector<std::string> variables;
  Source source = Source::none;
  std::optional<Slice> slice;
  /// The items, patterns, file or command, without any parentheses.
  std::string rest;
  bool in_parentheses = false;
  /// The list goes on, up to a line that begins with the closing parenthesis.
  bool continues = false;
  /// A pattern that matches nothing is an error.
  bool must_match = false;
};

QueueLine parse_queue_line(std::string_view text);

}  // namespace kettle::submit
