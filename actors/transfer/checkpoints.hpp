// When a job's work is saved, as its ad has it. Both the worker and the submit host go by these.
#pragma once

#include "messages/classad/ad.hpp"
#include "messages/job_status.hpp"

namespace kettle {

/// Whether the job means by this ending that it has saved its state, and wants to go on.
bool is_checkpoint_exit(const classad::Ad& job, const ExitStatus& exit);

/// `when_to_transfer_output = ON_EXIT_OR_EVICT`.
bool saves_on_eviction(const classad::Ad& job);

/// Whether the job can have checkpoints at all.
bool saves_its_work(const classad::Ad& job);

/// Whether its output and error go on from where they were at the checkpoint, as against starting afresh.
bool keeps_streams(const classad::Ad& job);

}  // namespace kettle
