#pragma once

#include <algorithm>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace kettle::classad {

/// An interned attribute name. Names that differ only in case are equal, and each keeps its spelling.
class Name {
 public:
  explicit Name(std::string_view spelling);

  [[nodiscard]] std::string_view text() const;
  /// The same for equal names, within one process.
  [[nodiscard]] std::uint32_t id() const { return id_; }

  bool operator==(const Name& other) const { return id_ == other.id_; }
  /// An arbitrary order, not an alphabetical one.
  std::strong_ordering operator<=>(const Name& other) const { return id_ <=> other.id_; }

 private:
  std::uint32_t id_;
  std::uint32_t spelling_;
};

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
  static const classad::Name name{Literal.text};
  return name;
}

}  // namespace kettle
