// The java universe.
#pragma once

#include <string>
#include <string_view>

#include "actors/slot/job_place.hpp"
#include "runtime/process/protocol.hpp"

namespace kettle {

/// Turns the spec of a job whose program is a class or an archive into that of the JVM which runs it.
Result<ProcessSpec> in_jvm(ProcessSpec spec, const JobPlace& place);

/// Whether the job may have ended by an exception, so that the end of its standard error is worth reading.
bool may_have_thrown(const classad::Ad& job, const ExitStatus& exit);

/// The class of the exception that ended the main thread, from the end of standard error. Empty if none did.
std::string uncaught_exception(std::string_view error_tail);

}  // namespace kettle
