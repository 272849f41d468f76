#pragma once

// What making jobs costs, in units of about one byte handled, or a few nanoseconds. Unlike time, it is the
// same on every host, so a job that is accepted once can always be made.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace kettle::submit {

namespace work {

constexpr std::size_t per_reference = 32;
constexpr std::size_t per_token = 32;
constexpr std::size_t per_evaluation_step = 8;
/// Of a list, or of arguments.
constexpr std::size_t per_piece = 8;
constexpr std::size_t per_variable = 64;
constexpr std::size_t per_attribute = 32;
constexpr std::size_t per_key = 256;
constexpr std::size_t per_statement = 8192;

/// Errs towards too much. It is also about the bytes that the parsed expression takes.
std::size_t of_parsing(std::string_view text);

}  // namespace work

/// Measures the work that this thread does in making jobs, at whatever depth of calls, from its construction
/// on. A loop over jobs uses one to know when to stop.
class WorkMeter {
 public:
  [[nodiscard]] std::uint64_t spent() const { return total_ - start_; }
  static void charge(std::uint64_t work) { total_ += work; }

 private:
  static inline thread_local std::uint64_t total_ = 0;
  std::uint64_t start_ = total_;
};

}  // namespace kettle::submit
