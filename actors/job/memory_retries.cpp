#include "actors/job/memory_retries.hpp"

#include <algorithm>

#include "messages/classad/evaluate.hpp"

namespace kettle {
namespace {

using classad::Ad;

/// The last size serves again and again, which gives more only if it is an expression.
std::optional<Ad> next_in_list(std::span<const classad::Expr> sizes, const Ad& job, const Ad& slot,
                               std::int64_t had) {
  Ad as_given = job;
  as_given.set("RequestMemory"_attr, had);
  const std::int64_t last = std::ssize(sizes) - 1;
  const std::int64_t tried = classad::integer_of("RetryRequestMemoryIndex"_attr, job).value_or(0);
  for (std::int64_t index = std::max<std::int64_t>(0, std::min(tried, last)); index <= last; ++index) {
    const auto size_for = [&](const Ad& asker) {
      return classad::evaluate(sizes[static_cast<std::size_t>(index)], asker, {.target = &slot}).as_integer();
    };
    auto size = size_for(job);
    // A slot is rounded up, so twice a small request may be no more than the job has had already.
    if (size.value_or(0) <= had) size = size_for(as_given);
    if (size.value_or(0) <= had) continue;
    Ad changes;
    changes.set("RequestMemory"_attr, *size);
    changes.set("RetryRequestMemoryIndex"_attr, std::min(index + 1, last));
    return changes;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Ad> ask_for_more_memory(const Ad& job, const Ad& slot) {
  const auto number = [&](classad::Name name) { return classad::integer_of(name, job, {.target = &slot}); };
  const std::int64_t asked = number("RequestMemory"_attr).value_or(0);
  const std::int64_t had = std::max(asked, classad::integer_of("Memory"_attr, slot).value_or(0));
  const classad::Value list = classad::evaluate("RetryRequestMemory"_attr, job);
  if (const auto sizes = list.as_list()) return next_in_list(*sizes, job, slot, had);

  const std::int64_t most = number("MaxRequestMemory"_attr).value_or(0);
  const std::int64_t next =
      job.find("NextRequestMemory"_attr) == nullptr ? most : number("NextRequestMemory"_attr).value_or(0);
  if (most <= had || next <= asked) return std::nullopt;
  // A slot is rounded up, so a small step could get the same one again.
  Ad changes;
  changes.set("RequestMemory"_attr, std::clamp(next, had + 1, most));
  return changes;
}

}  // namespace kettle
