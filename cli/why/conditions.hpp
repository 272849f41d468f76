#pragma once

// What a job asks of a machine, as conditions that can be tried one at a time.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "messages/classad/references.hpp"
#include "messages/matching.hpp"

namespace kettle::cli {

/// A partitionable slot, or one from a file that states no total and so is taken as it is.
struct Candidate {
  explicit Candidate(classad::Ad slot);
  classad::Ad now;
  classad::Ad empty;
};

/// A clause of `Requirements`, or a request that no clause mentions.
struct Condition {
  std::string text;
  /// Absent for such a request.
  std::optional<classad::Expr> clause;
  /// "Memory", if it says that there must be as much of that as is requested.
  std::string resource;
  /// With both of those, how much a machine has.
  classad::Expr offer;

  [[nodiscard]] bool holds(const classad::Ad& job, const classad::Ad& machine, UnixSeconds now) const;
  [[nodiscard]] std::optional<std::int64_t> asked(const classad::Ad& job, const classad::Ad& machine,
                                                  UnixSeconds now) const;
  [[nodiscard]] std::int64_t offered(const classad::Ad& job, const classad::Ad& machine,
                                     UnixSeconds now) const;
};

std::vector<Condition> conditions_of(const classad::Ad& job, std::span<const Candidate> machines,
                                     UnixSeconds now);

/// All that matching can read of a machine on the job's behalf.
classad::References read_of_machines(const classad::Ad& job);

/// Whether any of these attributes of a machine's changes with the hour, or with its owner's doings.
bool any_changes(std::span<const classad::Name> names);

/// The attribute that the text is a bare or `scope`d reference to, if it is one: "START", "MY.START".
std::optional<classad::Name> reference_in(std::string_view text, std::string_view scope);

/// The attribute of one of the machines that `name`, which none has, is likely a misspelling of.
std::optional<classad::Name> likely_meant(classad::Name name, std::span<const Candidate> machines);

}  // namespace kettle::cli
