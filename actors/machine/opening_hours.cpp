#include "actors/machine/opening_hours.hpp"

#include <algorithm>

#include "actors/machine/attributes.hpp"
#include "messages/classad/evaluate.hpp"
#include "messages/classad/references.hpp"

namespace kettle {
namespace {

bool reads_clock(const classad::Expr& rule, const classad::Ad& slot, UnixSeconds now) {
  classad::Trace trace;
  classad::evaluate(rule, slot, {.now = now, .trace = &trace});
  const auto read = classad::references(rule, slot).own;
  return trace.volatile_result || std::ranges::find_first_of(read, clock_attributes()) != read.end();
}

}  // namespace

OpeningHours::OpeningHours(const MachinePolicy& policy, classad::Ad slot, UnixSeconds now)
    : unclaimed_(std::move(slot)) {
  describe_unclaimed(unclaimed_, {}, now);
  // Time spent in a state is no time of day, so what depends on it is to be undefined.
  unclaimed_.erase("EnteredCurrentState"_attr);
  unclaimed_.erase("EnteredCurrentActivity"_attr);
  unclaimed_.set("State"_attr, "Unclaimed");
  unclaimed_.set("Activity"_attr, "Idle");
  busy_ = unclaimed_;
  busy_.set("State"_attr, "Claimed");
  busy_.set("Activity"_attr, "Busy");
  if (reads_clock(policy.start.value, unclaimed_, now)) start_ = policy.start.value;
  for (const classad::Expr& rule : {policy.suspend.value, policy.preempt.value}) {
    if (reads_clock(rule, busy_, now)) interruptions_.push_back(rule);
  }
}

Opening OpeningHours::at(UnixSeconds now) {
  if (!follow_the_clock()) return {};
  if (now < from_ || now > through_) {
    through_ = now;
    begins_open_ = is_open(now);
    changes_.clear();
  }
  from_ = now;
  if (std::erase_if(changes_, [&](UnixSeconds change) { return change <= now; }) % 2 == 1)
    begins_open_ = !begins_open_;
  while (changes_.size() < (begins_open_ ? 1U : 2U) && through_ < now + horizon) look_further();

  const auto change = [&](std::size_t index) {
    return index < changes_.size() ? std::optional(changes_[index]) : std::nullopt;
  };
  return begins_open_ ? Opening{.ends = change(0)} : Opening{change(0), change(1)};
}

void OpeningHours::look_further() {
  const bool was_open = begins_open_ == (changes_.size() % 2 == 0);
  UnixSeconds before = through_;
  through_ += 60 - through_ % 60;
  if (is_open(through_) == was_open) return;
  // A rule that reads `time()` may change at any second.
  while (through_ - before > 1) {
    const UnixSeconds middle = before + (through_ - before) / 2;
    (is_open(middle) == was_open ? before : through_) = middle;
  }
  changes_.push_back(through_);
}

bool OpeningHours::is_open(UnixSeconds time) {
  if (start_) {
    describe_clock(unclaimed_, time);
    const classad::Value verdict = classad::evaluate(*start_, unclaimed_, {.now = time});
    if (!verdict.is_true() && !verdict.is_undefined()) return false;
  }
  if (!interruptions_.empty()) describe_clock(busy_, time);
  return std::ranges::none_of(interruptions_, [&](const classad::Expr& rule) {
    return classad::evaluate(rule, busy_, {.now = time}).is_true();
  });
}

}  // namespace kettle
