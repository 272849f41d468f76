#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <string>
#include <string_view>

#include "messages/classad/evaluate.hpp"
#include "messages/classad/long_form.hpp"

namespace kettle::classad {

inline std::ostream& operator<<(std::ostream& out, const Value& value) { return out << to_text(value); }
inline std::ostream& operator<<(std::ostream& out, const Expr& expr) { return out << to_text(expr); }
inline std::ostream& operator<<(std::ostream& out, const Ad& ad) { return out << to_long_form(ad); }

inline Expr parsed(std::string_view text, Syntax syntax = Syntax::old_style) {
  const Result<Expr> expr = parse(text, syntax);
  EXPECT_TRUE(expr.has_value()) << text.substr(0, 200) << ": " << expr.error().message;
  return expr.value_or(Expr());
}

inline Ad ad_from(std::string_view long_form) {
  const auto ads = parse_long_form(long_form);
  EXPECT_TRUE(ads.has_value()) << ads.error().message;
  return ads && !ads->empty() ? ads->front() : Ad();
}

/// The value as `-af:V` prints it.
inline std::string answer(std::string_view text, const Ad& my = {}, const Environment& environment = {}) {
  return to_text(evaluate(parsed(text), my, environment));
}

template <class T>
std::string complaint(const Result<T>& result) {
  return result ? "accepted" : result.error().message;
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t count = 0; count < times; ++count) all += text;
  return all;
}

}  // namespace kettle::classad
