#pragma once

#include <deque>

#include "actors/slot/setup.hpp"
#include "runtime/actor/context.hpp"

namespace kettle {

/// Passes a running job's `condor_chirp` calls to its job actor, one at a time.
class ChirpRelay {
 public:
  void ask(Context& context, const Assignment& attempt, ChirpCall call);
  void answer(Context& context, const Assignment& attempt, ChirpAnswered answered);
  void turn_all_away(Context& context, const Error& error);

  static Error not_running() { return {ErrorCode::not_found, "that job is not running here as this user"}; }
  static Error cut_off() {
    return {ErrorCode::unavailable, "this machine cannot reach the job's submit host just now"};
  }

 private:
  void pass_on(Context& context, const Assignment& attempt) const;

  std::deque<std::pair<Origin, ChirpCall>> calls_;
};

}  // namespace kettle
