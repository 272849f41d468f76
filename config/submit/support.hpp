#pragma once

#include "messages/classad/ad.hpp"

namespace kettle::submit {

/// Refuses, by the name of its submit command, a feature that the job asks for and Kettle lacks,
/// if running the job without it would change its results.
Result<> check_supported(const classad::Ad& job);

/// Whether only the scheduler may set this attribute: neither `+Attr` nor an edit can.
bool is_protected(classad::Name name);

}  // namespace kettle::submit
