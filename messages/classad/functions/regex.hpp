#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "messages/classad/internal/evaluator.hpp"

namespace kettle::classad {

/// Whether the options have this lower-case letter, in either case.
bool has_option(std::string_view options, char letter);

/// A PCRE2 pattern whose work is charged to an evaluation, and ends it when there is too much.
class Regex {
 public:
  /// The options are `i`, `m`, `s` and `x`. Other letters are ignored.
  Regex(Evaluator& evaluator, std::string_view pattern, std::string_view options);
  Regex(const Regex&) = delete;
  Regex& operator=(const Regex&) = delete;
  ~Regex();

  [[nodiscard]] bool valid() const { return matcher_ != nullptr; }
  bool search(std::string_view subject, std::size_t from = 0);

  /// These describe the last match. There is no group after the last that took part in it.
  [[nodiscard]] std::size_t start() const;
  [[nodiscard]] std::size_t end() const;
  [[nodiscard]] std::optional<std::string_view> group(std::size_t number) const;

 private:
  class Matcher;
  std::unique_ptr<Matcher> matcher_;
};

}  // namespace kettle::classad
