#pragma once

// The attributes of a slot that change as time passes. They are constants in its ad, so that a verdict on a
// match can be kept until the ad is sent again.

#include <span>

#include "messages/classad/ad.hpp"
#include "messages/conditions.hpp"

namespace kettle {

std::span<const classad::Name> clock_attributes();
std::span<const classad::Name> sensed_attributes();

/// In the machine's time zone.
void describe_clock(classad::Ad& slot, UnixSeconds now);

/// These set the clock's attributes too.
void describe_unclaimed(classad::Ad& slot, const Conditions& conditions, UnixSeconds now);
void describe_claimed(classad::Ad& slot, const Conditions& conditions, std::int64_t cpus, UnixSeconds now);

void describe_occupation(classad::Ad& slot, const Occupation& occupation, UnixSeconds now);

}  // namespace kettle
