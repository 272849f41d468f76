#pragma once

#include <string>

#include "messages/classad/internal/nodes.hpp"

namespace kettle::classad {

enum class Fidelity : std::uint8_t {
  /// As HTCondor prints, which can lose a real's last digit, and leaves an old string's bytes as they are.
  display,
  /// The same wherever that reads back unchanged and on one line, and otherwise in a form that does.
  exact,
};

/// Appends expressions to a string.
class Printer {
 public:
  Printer(std::string& out, Syntax syntax, Fidelity fidelity)
      : out_(out), syntax_(syntax), fidelity_(fidelity) {}

  /// Nothing may follow it on the line.
  void whole(Cell cell);
  void part(Cell cell);
  void name(std::string_view text);
  void ad(std::span<const Attribute> attributes);

 private:
  void reference(Cell plain, std::string_view spelling);
  void real(double value);
  void string(std::string_view text);
  void old_string(std::string_view text);
  void escaped(std::string_view text, char quote);
  void operation(const Operation& node);
  void chain(const Operation& node);
  void joined(const Operation& node, std::string_view separator);

  std::string& out_;
  Syntax syntax_;
  Fidelity fidelity_;
};

/// Whether the old syntax can quote the text anywhere in a line: no control character, and no final
/// backslash.
bool fits_old_syntax(std::string_view text);

/// HTCondor lists a nested ad's attributes by length, then by alphabet.
std::vector<Attribute> in_nested_order(const Ad& ad);

}  // namespace kettle::classad
