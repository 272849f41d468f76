#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "messages/error.hpp"

namespace kettle::classad {

/// An interned attribute name. Names that differ only in case are equal, and each keeps its spelling.
/// A process never forgets a name, so it takes only so many from outside (see limits.hpp).
class Name {
 public:
  /// For names that Kettle composes. They have room of their own, past which each is `_TooManyNames`.
  explicit Name(std::string_view spelling);
  /// For names that a user or a peer chose. Refuses one that is too long, or new when the table is full.
  static Result<Name> from_input(std::string_view spelling);
  /// Adds nothing to the table. No ad has a name that this does not find.
  static std::optional<Name> find(std::string_view spelling);
  /// For names in the program's text, which are never refused.
  static Name built_in(std::string_view spelling);

  /// Valid for the life of the process.
  [[nodiscard]] std::string_view text() const;
  /// The same for equal names, within one process.
  [[nodiscard]] std::uint32_t id() const { return id_; }

  bool operator==(const Name& other) const { return id_ == other.id_; }
  /// An arbitrary order, not an alphabetical one.
  std::strong_ordering operator<=>(const Name& other) const { return id_ <=> other.id_; }

 private:
  friend struct Internals;
  friend class NameTable;
  Name(std::uint32_t id, std::uint32_t spelling) : id_(id), spelling_(spelling) {}

  std::uint32_t id_;
  std::uint32_t spelling_;
};

/// Whether `left` comes first in the alphabet, whatever the case.
bool alphabetically_before(Name left, Name right);

template <std::size_t Size>
struct NameLiteral {
  // NOLINTNEXTLINE(google-explicit-constructor, modernize-avoid-c-arrays): the form a literal operator needs
  constexpr NameLiteral(const char (&literal)[Size]) { std::copy_n(literal, Size, text); }
  char text[Size]{};  // NOLINT(modernize-avoid-c-arrays)
};

}  // namespace kettle::classad

namespace kettle {

/// `"Owner"_attr` interns the name once, on first use.
template <classad::NameLiteral Literal>
classad::Name operator""_attr() {
  static const classad::Name name = classad::Name::built_in(Literal.text);
  return name;
}

}  // namespace kettle
