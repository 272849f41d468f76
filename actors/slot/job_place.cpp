#include "actors/slot/job_place.hpp"

#include "config/submit/words.hpp"
#include "messages/classad/evaluate.hpp"

namespace kettle {

std::filesystem::path JobPlace::input_path(std::string_view listed) const {
  if (!submit::url_scheme(listed).empty()) return sandbox / base_name_of(std::string(listed));
  if (!transfers_files) return paths.folder / listed;
  return sandbox / name_in_sandbox(listed.substr(0, listed.find_last_not_of('/') + 1),
                                   classad::boolean_of("PreserveRelativePaths"_attr, job).value_or(false));
}

}  // namespace kettle
