#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/classad/value.hpp"
#include "messages/error.hpp"

namespace kettle::cli {

/// What follows `-format`: text with C's escapes, and at most one conversion in the manner of printf.
class FormatString {
 public:
  static constexpr std::size_t max_width = 4096;

  /// What the conversion shows.
  enum class Wants { nothing, number, string, plain_value, quoted_value, expression };

  static Result<FormatString> parse(std::string_view text);

  [[nodiscard]] Wants wants() const;
  /// For `Wants::number`. Any other value gives what `missing` does.
  [[nodiscard]] std::string with_number(const classad::Value& value, bool for_terminal) const;
  [[nodiscard]] std::string with_text(std::string_view text, bool for_terminal) const;
  /// Blanks as wide as the conversion, without the text around it.
  [[nodiscard]] std::string missing() const { return std::string(conversion_.width, ' '); }

 private:
  struct Conversion {
    std::string flags;
    std::size_t width = 0;
    std::optional<std::size_t> precision;
    char letter = 0;
  };

  /// If `rest`, which follows a percent sign, begins with a conversion, takes it off.
  static std::optional<Conversion> take_conversion(std::string_view& rest);
  template <class Number>
  [[nodiscard]] std::string printed(Number number, std::string_view length) const;

  std::string before_;
  Conversion conversion_;
  std::string after_;
};

}  // namespace kettle::cli
