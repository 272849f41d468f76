#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "config/submit/macros.hpp"

namespace kettle::submit {

/// Whether what follows `if` is true.
bool test_condition(std::string_view condition, Expander& expander);

/// The `if` blocks that are open in one file.
class Conditionals {
 public:
  using Test = std::function<bool(std::string_view condition)>;

  /// Takes the line if its first word is `if`, `elif`, `else` or `endif`.
  bool take(std::string_view word, std::string_view rest, std::size_t line, const Test& test);
  /// Whether the lines here count.
  [[nodiscard]] bool active() const { return open_.empty() || open_.back().active; }
  /// The line of an `if` that has had no `endif`.
  [[nodiscard]] std::optional<std::size_t> unclosed() const;

 private:
  struct Block {
    std::size_t line = 0;
    bool active = false;
    /// No later branch can be taken.
    bool settled = false;
    bool had_else = false;
  };

  std::vector<Block> open_;
};

}  // namespace kettle::submit
