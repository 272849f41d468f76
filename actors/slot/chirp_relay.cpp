#include "actors/slot/chirp_relay.hpp"

#include <fmt/core.h>

namespace kettle {
namespace {

constexpr std::size_t most_calls = 64;

std::size_t size_of(const ChirpCall& call) {
  return std::visit(
      Overloaded{[](std::monostate) { return std::size_t{0}; },
                 [](const GetJobAttribute& get) { return get.name.size(); },
                 [](const SetJobAttribute& set) { return std::max(set.name.size(), set.expression.size()); },
                 [](const AddLogNote& note) { return note.text.size(); }},
      call);
}

}  // namespace

void ChirpRelay::ask(Context& context, const Assignment& attempt, ChirpCall call) {
  if (size_of(call) > max_chirp_bytes) {
    return context.reply(
        Error{ErrorCode::limit_exceeded,
              fmt::format("a name, value or note may be at most {} bytes", max_chirp_bytes)});
  }
  if (calls_.size() == most_calls) {
    return context.reply(
        Error{ErrorCode::limit_exceeded, fmt::format("the job has {} calls waiting already", most_calls)});
  }
  calls_.emplace_back(context.origin(), std::move(call));
  if (calls_.size() == 1) pass_on(context, attempt);
}

void ChirpRelay::answer(Context& context, const Assignment& attempt, ChirpAnswered answered) {
  if (calls_.empty()) return;
  std::visit([&](auto& answer) { context.reply_to(calls_.front().first, std::move(answer)); },
             answered.answer);
  calls_.pop_front();
  if (!calls_.empty()) pass_on(context, attempt);
}

void ChirpRelay::turn_all_away(Context& context, const Error& error) {
  for (const auto& [asker, call] : calls_) context.reply_to(asker, error);
  calls_.clear();
}

void ChirpRelay::pass_on(Context& context, const Assignment& attempt) const {
  context.send(attempt.job, JobChirped{attempt.order.attempt, calls_.front().second});
}

}  // namespace kettle
