#include "actors/machine/attributes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

namespace kettle {
namespace {

using classad::Ad;

constexpr std::array activity_names{"Idle", "Busy", "Suspended", "Retiring", "Vacating", "Killing"};

void set_load(Ad& slot, classad::Name name, double load) { slot.set(name, std::round(load * 100) / 100); }

void set_or_erase(Ad& slot, classad::Name name, bool is_set, classad::Value value) {
  is_set ? slot.set(name, std::move(value)) : slot.erase(name);
}

void describe_machine(Ad& slot, const Conditions& conditions, UnixSeconds now) {
  const Readings& readings = conditions.readings;
  describe_clock(slot, now);
  slot.set("KeyboardIdle"_attr, std::max<UnixSeconds>(now - readings.keyboard_used_at, 0));
  slot.set("ConsoleIdle"_attr, std::max<UnixSeconds>(now - readings.console_used_at, 0));
  set_load(slot, "TotalLoadAvg"_attr, readings.load);
  set_load(slot, "TotalCondorLoadAvg"_attr, readings.load - readings.foreign_load);
  set_load(slot, "NonCondorLoadAvg"_attr, readings.foreign_load);
  const Opening& opening = conditions.opening;
  set_or_erase(slot, "NextOpenTime"_attr, opening.begins.has_value(), opening.begins.value_or(0));
  set_or_erase(slot, "NextCloseTime"_attr, opening.ends.has_value(), opening.ends.value_or(0));
}

}  // namespace

std::span<const classad::Name> clock_attributes() {
  static const std::array names{"MyCurrentTime"_attr, "ClockMin"_attr, "ClockDay"_attr, "ClockDate"_attr};
  return names;
}

std::span<const classad::Name> sensed_attributes() {
  static const std::array names{"KeyboardIdle"_attr,    "ConsoleIdle"_attr,  "LoadAvg"_attr,
                                "CondorLoadAvg"_attr,   "TotalLoadAvg"_attr, "TotalCondorLoadAvg"_attr,
                                "NonCondorLoadAvg"_attr};
  return names;
}

void describe_clock(Ad& slot, UnixSeconds now) {
  const std::time_t time = now;
  std::tm local{};
  localtime_r(&time, &local);
  slot.set("MyCurrentTime"_attr, now);
  slot.set("ClockMin"_attr, local.tm_hour * 60 + local.tm_min);
  slot.set("ClockDay"_attr, local.tm_wday);
  slot.set("ClockDate"_attr, (local.tm_year + 1900) * 10'000 + (local.tm_mon + 1) * 100 + local.tm_mday);
}

void describe_unclaimed(Ad& slot, const Conditions& conditions, UnixSeconds now) {
  describe_machine(slot, conditions, now);
  set_load(slot, "LoadAvg"_attr, conditions.readings.foreign_load);
  set_load(slot, "CondorLoadAvg"_attr, 0);
}

/// Claimed slots share, by their cores, Kettle's load and whatever of the rest the free cores cannot hold.
void describe_claimed(Ad& slot, const Conditions& conditions, std::int64_t cpus, UnixSeconds now) {
  describe_machine(slot, conditions, now);
  const Readings& readings = conditions.readings;
  const double share =
      static_cast<double>(cpus) / static_cast<double>(std::max(conditions.claimed_cpus, cpus));
  const double own = readings.load - readings.foreign_load;
  const double overflow = std::max(readings.foreign_load - static_cast<double>(conditions.free_cpus), 0.0);
  set_load(slot, "LoadAvg"_attr, share * (own + overflow));
  set_load(slot, "CondorLoadAvg"_attr, share * own);
}

void describe_occupation(Ad& slot, const Occupation& occupation, UnixSeconds now) {
  slot.set("State"_attr, is_preempting(occupation.activity) ? "Preempting" : "Claimed");
  slot.set("Activity"_attr, activity_names.at(static_cast<std::size_t>(occupation.activity)));
  slot.set("EnteredCurrentState"_attr, occupation.entered_state);
  slot.set("EnteredCurrentActivity"_attr, occupation.entered_activity);
  const bool has_job = occupation.job.has_value();
  const std::int64_t suspended =
      occupation.suspended_seconds +
      (occupation.activity == Activity::suspended ? now - occupation.entered_activity : 0);
  set_or_erase(slot, "JobId"_attr, has_job, has_job ? to_string(*occupation.job) : "");
  set_or_erase(slot, "JobStart"_attr, has_job, occupation.job_start);
  set_or_erase(slot, "TotalJobRunTime"_attr, has_job, now - occupation.job_start - suspended);
  set_or_erase(slot, "TotalJobSuspendTime"_attr, has_job, suspended);
}

}  // namespace kettle
