#pragma once

#include <cstdint>
#include <span>

#include "config/submit/commands.hpp"
#include "messages/classad/ad.hpp"

namespace kettle::submit {

/// Refuses, by the name of its submit command, a feature that the job asks for and Kettle lacks,
/// if running the job without it would change its results. The message begins with that name and a colon.
Result<> check_supported(const classad::Ad& job);

/// Whether `check_supported` could answer otherwise for jobs that differ in just these attributes.
bool support_depends_on(std::span<const classad::Name> attributes);

/// Whether only the scheduler may set this attribute: neither `+Attr` nor an edit can.
bool is_protected(classad::Name name);

enum class Support : std::uint8_t {
  honoured,
  /// A convenience that Kettle lacks. The job runs without it.
  ignored,
  refused,
};

Support support_of(const Command& command);

}  // namespace kettle::submit
