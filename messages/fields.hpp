#pragma once

#include <string_view>
#include <tuple>

/// Lists a struct's fields, in order, so that `codec.hpp` can pack it as a msgpack map keyed by their names.
/// The names are therefore part of the wire and store formats: add fields, but never rename one.
#define KETTLE_FIELDS(...)                                      \
  static constexpr std::string_view field_names = #__VA_ARGS__; \
  auto fields() { return std::tie(__VA_ARGS__); }               \
  auto fields() const { return std::tie(__VA_ARGS__); }

/// As KETTLE_FIELDS, for a struct that travels under its own name: a message, or one case of a variant.
#define KETTLE_MESSAGE(Type, ...)                      \
  static constexpr std::string_view type_name = #Type; \
  KETTLE_FIELDS(__VA_ARGS__)

namespace kettle {

template <class T>
concept HasFields = requires(T value) {
  value.fields();
};

/// Lets `std::visit` take one lambda for each case.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace kettle
