#pragma once

// What `kettle why` says of a job, and of those like it.

#include "cli/why/analysis.hpp"
#include "cli/why/holds.hpp"
#include "cli/why/inquiry.hpp"
#include "cli/why/run_report.hpp"

namespace kettle::cli {

/// Who an answer is about.
struct Subject {
  JobId job;
  std::uint64_t count = 1;
  /// Names them all in a command.
  std::string words;
};

struct Answer {
  Subject subject;
  /// "idle", "held", "running", "suspended", "completed", "removed" or "unmaterialized".
  std::string state;
  /// What follows "Job 12.0 is idle: ".
  std::string reason;
  std::vector<BindingLimit> limits;
  std::optional<Analysis> analysis;
  std::optional<RunReport> run;
  std::vector<Advice> advice;
  /// What could not be found out, and why.
  std::vector<std::string> unknown;
};

/// The machines, or why they are not known.
using KnownMachines = Result<std::vector<Candidate>>;

Answer answer_for_idle(Subject subject, const classad::Ad& job, const Wait& wait,
                       const KnownMachines& machines, UnixSeconds now);
Answer answer_for_unmaterialized(Subject subject, const Wait& wait);
Answer answer_for_held(Subject subject, const classad::Ad& job, UnixSeconds now);
/// For a job that runs or has ended. `slot` is empty unless it is known. `limits` are on its files, or its
/// lease.
Answer answer_for_started(Subject subject, const classad::Ad& job, const classad::Ad& slot,
                          std::vector<BindingLimit> limits, UnixSeconds now);

/// A limit's sentence, with where it is set.
std::string limit_text(const BindingLimit& limit);
/// "Job 12.0 and 3 more are idle: ..."
std::string sentence_of(const Answer& answer);
/// Each piece of advice, after a blank line. It is printable.
std::string advice_text(const Answer& answer);
/// The sentence, and then the evidence. It is printable.
std::string to_text(const Answer& answer);

}  // namespace kettle::cli
