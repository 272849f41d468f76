#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "config/submit/job_text.hpp"
#include "config/submit/reading/draft.hpp"

namespace kettle::submit {

/// Compares jobs' listed outputs with each other and with their remaps, up to a bounded number of names.
class OutputNames {
 public:
  explicit OutputNames(Draft& draft) : draft_(draft) {}

  void check(const classad::Ad& job, const NamedValues& remaps, std::size_t statement);
  /// Warns of the remaps that matched in no job. Jobs that list different outputs may share their remaps.
  void finish();

 private:
  struct Output {
    std::string listed;
    /// Empty for a folder whose contents are spread.
    std::string arrives_as;
  };

  void note_matches(const std::vector<Output>& outputs, const NamedValues& remaps, std::size_t statement);
  void check_collisions(const std::vector<Output>& outputs, const NamedValues& remaps, std::size_t statement);

  Draft& draft_;
  std::size_t names_looked_at_ = 0;
  /// For each remap's key, the first statement that has it; or nothing, once it has matched.
  std::map<std::string, std::optional<std::size_t>> unmatched_;
};

}  // namespace kettle::submit
