#include "actors/transfer/checkpoints.hpp"

#include "messages/classad/evaluate.hpp"
#include "messages/text.hpp"

namespace kettle {
namespace {

bool checkpoints_itself(const classad::Ad& job) {
  return classad::integer_of("SuccessCheckpointExitCode"_attr, job) ||
         classad::integer_of("SuccessCheckpointExitSignal"_attr, job);
}

}  // namespace

bool is_checkpoint_exit(const classad::Ad& job, const ExitStatus& exit) {
  if (const auto* killed = std::get_if<KilledBy>(&exit)) {
    return classad::integer_of("SuccessCheckpointExitSignal"_attr, job) == killed->signal;
  }
  return classad::integer_of("SuccessCheckpointExitCode"_attr, job) == std::get<ExitedWith>(exit).code;
}

bool saves_on_eviction(const classad::Ad& job) {
  return equal_ignoring_case(classad::string_of("WhenToTransferOutput"_attr, job).value_or(""),
                             "ON_EXIT_OR_EVICT");
}

bool saves_its_work(const classad::Ad& job) { return checkpoints_itself(job) || saves_on_eviction(job); }

bool keeps_streams(const classad::Ad& job) {
  return checkpoints_itself(job) ||
         !classad::boolean_of("EraseOutputAndErrorOnRestart"_attr, job).value_or(true);
}

}  // namespace kettle
