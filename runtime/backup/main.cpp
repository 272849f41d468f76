// What `kettle backup` becomes: kettle-backup HOME FOLDER text|json. Both paths are absolute.

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "messages/text.hpp"
#include "runtime/backup/backup.hpp"

namespace kettle {
namespace {

void print_json(const BackupReport& report, std::string_view folder) {
  using Json = nlohmann::ordered_json;
  Json missed = Json::array();
  for (const JobId job : report.checkpoints_missed) missed.push_back(to_string(job));
  Json missing = Json::array();
  for (const MissingSource& source : report.missing)
    missing.push_back({{"what", source.what}, {"path", source.path.native()}});
  const Json json{{"folder", folder},
                  {"queued_jobs", report.queued_jobs},
                  {"history_jobs", report.history_jobs},
                  {"checkpoints", report.checkpoints},
                  {"checkpoints_missed", missed},
                  {"missing", missing}};
  fmt::print("{}\n", json.dump(2, ' ', true, Json::error_handler_t::replace));
}

void print_text(const BackupReport& report, std::string_view folder) {
  for (const MissingSource& source : report.missing) {
    fmt::print(stderr, "kettle backup: the copy has no {}, since {} is no longer there to be read\n",
               source.what, printable(source.path.native()));
  }
  for (const JobId job : report.checkpoints_missed) {
    fmt::print(stderr, "kettle backup: job {} moved on during the copy, which has no checkpoint of it\n",
               to_string(job));
  }
  fmt::print("Backed up to {}. Jobs queued: {}; in the history: {}; checkpoints: {}.\n", printable(folder),
             report.queued_jobs, report.history_jobs, report.checkpoints);
}

}  // namespace
}  // namespace kettle

int main(int count, char** arguments) {
  using namespace kettle;
  std::signal(SIGXFSZ, SIG_IGN);
  const auto report = count == 4 ? back_up(Home(arguments[1]), arguments[2])
                                 : fail(ErrorCode::invalid_input, "this program is run by `kettle backup`");
  if (!report) {
    fmt::print(stderr, "kettle backup: {}\n", printable(report.error().message));
    return EXIT_FAILURE;
  }
  std::string_view(arguments[3]) == "json" ? print_json(*report, arguments[2])
                                           : print_text(*report, arguments[2]);
  return EXIT_SUCCESS;
}
