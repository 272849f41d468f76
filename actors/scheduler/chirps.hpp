#pragma once

#include "actors/scheduler/dispatcher.hpp"

namespace kettle::scheduling {

/// Answers what running jobs ask of their own ads. Each call is a worker's word.
class Chirps {
 public:
  Chirps(const JobQueue& queue, Lifecycle& lifecycle, Journal& journal, Dispatcher& dispatcher)
      : queue_(queue), lifecycle_(lifecycle), journal_(journal), dispatcher_(dispatcher) {}

  void handle(Context& context, const AttemptChirped& chirped);

 private:
  static Result<ChirpReply> answer(Context& context, const QueuedJobs& job, std::monostate unknown);
  static Result<ChirpReply> answer(Context& context, const QueuedJobs& job, const GetJobAttribute& get);
  Result<ChirpReply> answer(Context& context, const QueuedJobs& job, const SetJobAttribute& set);
  Result<ChirpReply> answer(Context& context, const QueuedJobs& job, const AddLogNote& note);
  Result<> allow_names(JobId job, std::size_t count);

  const JobQueue& queue_;
  Lifecycle& lifecycle_;
  Journal& journal_;
  Dispatcher& dispatcher_;
  std::size_t new_names_ = 0;
};

}  // namespace kettle::scheduling
