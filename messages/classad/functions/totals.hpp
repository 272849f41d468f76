#pragma once

#include "messages/classad/internal/operators.hpp"

namespace kettle::classad {

enum class Total : std::uint8_t { sum, average, least, greatest };

/// Works a total out, number by number. One real among them makes it a real.
class Tally {
 public:
  explicit Tally(Total total) : total_(total) {}

  void add(Cell number) {
    if (count_++ == 0) {
      so_far_ = number;
    } else if (adds()) {
      so_far_ = apply_binary(Operator::plus, so_far_, number);
    } else {
      const Operator beats = total_ == Total::least ? Operator::less : Operator::greater;
      const Cell best = is_true(apply_binary(beats, number, so_far_)) ? number : so_far_;
      const bool real = so_far_.kind == Kind::real || number.kind == Kind::real;
      so_far_ = real ? real_cell(real_in(best)) : integer_cell(best.integer);
    }
  }

  /// With no numbers, a sum or an average is `zero`, and there is no least or greatest.
  [[nodiscard]] Cell result(Cell zero) const {
    if (count_ == 0) return adds() ? zero : undefined_cell;
    if (total_ != Total::average) return so_far_;
    return apply_binary(Operator::divide, so_far_, real_cell(static_cast<double>(count_)));
  }

 private:
  [[nodiscard]] bool adds() const { return total_ == Total::sum || total_ == Total::average; }

  Total total_;
  std::size_t count_ = 0;
  Cell so_far_;
};

}  // namespace kettle::classad
