#include "actors/slot/streamer.hpp"

#include <algorithm>
#include <utility>

namespace kettle {
namespace {

constexpr Duration shortest_pause = std::chrono::milliseconds(100);
constexpr Duration longest_pause = std::chrono::seconds(1);

}  // namespace

void Streamer::begin(const std::vector<Stream>& streams, Instant now) {
  for (const Stream stream : streams) positions_.push_back({stream});
  stage_ = positions_.empty() ? Stage::done : Stage::resting;
  pause_ = shortest_pause;
  due_ = now + pause_;
}

std::optional<Streamer::Position> Streamer::take_due(Instant now) {
  if (stage_ != Stage::resting || due_ > now) return std::nullopt;
  stage_ = Stage::reading;
  return positions_[current_];
}

Streamer::Position Streamer::was_read(std::size_t bytes, Instant now) {
  const Position start = positions_[current_];
  positions_[current_].offset += bytes;
  if (bytes > 0) pause_ = shortest_pause;
  has_more_ |= bytes == piece_bytes || (draining_ && bytes > 0);
  stage_ = bytes > 0 ? Stage::sending : Stage::resting;
  current_ = (current_ + 1) % positions_.size();
  if (current_ != 0 || std::exchange(has_more_, false)) return start;
  if (draining_) {
    stage_ = Stage::done;
  } else {
    due_ = now + std::exchange(pause_, std::min(2 * pause_, longest_pause));
  }
  return start;
}

void Streamer::was_taken() {
  if (stage_ == Stage::sending) stage_ = Stage::resting;
}

void Streamer::drain() {
  draining_ = true;
  // The round that is under way may have passed a stream before the job's last write to it.
  has_more_ = true;
  due_ = {};
}

std::optional<Instant> Streamer::next_look() const {
  return stage_ == Stage::resting ? std::optional(due_) : std::nullopt;
}

}  // namespace kettle
