// What `kettle backup` becomes: kettle-backup HOME FOLDER text|json. Both paths are absolute.

#include <fmt/core.h>

#include <csignal>
#include <cstdlib>

#include "messages/text.hpp"
#include "runtime/backup/backup.hpp"

namespace kettle {
namespace {

void print_json(const BackupReport& report) {
  std::string missed;
  for (const JobId job : report.checkpoints_missed)
    missed += fmt::format("{}\"{}\"", missed.empty() ? "" : ", ", to_string(job));
  fmt::print(
      "{{\"queued_jobs\": {}, \"history_jobs\": {}, \"checkpoints\": {}, \"checkpoints_missed\": [{}]}}\n",
      report.queued_jobs, report.history_jobs, report.checkpoints, missed);
}

void print_text(const BackupReport& report, std::string_view folder) {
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
  std::string_view(arguments[3]) == "json" ? print_json(*report) : print_text(*report, arguments[2]);
  return EXIT_SUCCESS;
}
