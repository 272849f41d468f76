#pragma once

#include <optional>
#include <vector>

#include "messages/scheduler_requests.hpp"
#include "messages/time.hpp"

namespace kettle {

/// Decides when to look for more of the streams that a job sends home as it writes them. One piece is on its
/// way at a time, and a quiet job is looked at less and less often.
class Streamer {
 public:
  static constexpr std::uint64_t piece_bytes = 256 << 10;

  struct Position {
    Stream stream = Stream::output;
    std::uint64_t offset = 0;
  };

  void begin(const std::vector<Stream>& streams, Instant now);
  /// What to read now, if anything. Call `was_read` with the result, and then `was_taken` if it had any
  /// bytes.
  std::optional<Position> take_due(Instant now);
  /// Returns where the bytes belong.
  Position was_read(std::size_t bytes, Instant now);
  void was_taken();
  /// The job writes no more, so go through what is left without a pause.
  void drain();

  [[nodiscard]] std::optional<Instant> next_look() const;
  [[nodiscard]] bool is_drained() const { return stage_ == Stage::done; }

 private:
  enum class Stage : std::uint8_t { done, resting, reading, sending };

  std::vector<Position> positions_;
  std::size_t current_ = 0;
  Stage stage_ = Stage::done;
  Instant due_;
  Duration pause_{};
  /// Whether this round of the streams must be followed by another at once.
  bool has_more_ = false;
  bool draining_ = false;
};

}  // namespace kettle
