// Type tests, and the functions that steer evaluation.

#include "messages/classad/functions/function.hpp"

namespace kettle::classad {
namespace {

template <Kind Wanted>
Cell is_kind(const Call& call) {
  return boolean_cell(call[0].kind == Wanted);
}

Cell if_then_else(const Call& call) {
  const Cell condition = truth_of(call[0]);
  return condition.kind == Kind::boolean ? call[condition.integer != 0 ? 1 : 2] : condition;
}

constexpr auto functions = std::to_array<Function>({
    {"isUndefined", 1, 1, is_kind<Kind::undefined>},
    {"ifThenElse", 3, 3, if_then_else},
});

}  // namespace

std::span<const Function> core_functions() { return functions; }

}  // namespace kettle::classad
