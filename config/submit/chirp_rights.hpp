#pragma once

#include "messages/classad/ad.hpp"

namespace kettle::submit {

/// Whether a running job may set this attribute of its ad. That is a worker's word, so it must not change
/// which files the submit host touches, what runs, who is charged, or what Kettle has recorded.
Result<> check_job_may_set(classad::Name name, const classad::Ad& job);

}  // namespace kettle::submit
