// Reads the input as a submit file, and again as the commands that a client could send with no parser of its
// own.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "config/submit/job_text.hpp"
#include "config/submit/support.hpp"
#include "config/submit/words.hpp"
#include "tests/config/submit/memory_host.hpp"

namespace {

using namespace kettle;
using submit::Cluster;

void require(bool holds) {
  if (!holds) std::abort();
}

/// Gives whether the job could be made.
bool exercise_job(const Cluster& cluster, Proc proc) {
  const auto job = cluster.make_job(proc);
  if (!job) {
    require(job.error().code != ErrorCode::internal);
    return false;
  }
  const submit::Segment& segment = cluster.segment_of(proc);
  for (const classad::Attribute& own : job->own())
    require(std::ranges::binary_search(segment.varying, own.name));
  require(job->parent() == segment.shared);
  require(classad::string_of("Owner"_attr, *job) == "ada" &&
          classad::integer_of("ProcId"_attr, *job) == proc);
  static_cast<void>(submit::check_supported(*job));
  static_cast<void>(submit::arguments_of(*job));
  static_cast<void>(submit::environment_of(*job));
  static_cast<void>(submit::output_remaps_of(*job));
  static_cast<void>(submit::substitute_match(*job, *job, 0));
  return true;
}

void exercise(ClusterDescription description, bool was_checked) {
  const auto cluster = Cluster::compile(testing::sample_facts(), std::move(description));
  require(cluster || (cluster.error().code != ErrorCode::internal && !was_checked));
  if (!cluster) return;
  const Proc count = (*cluster)->job_count();
  for (const Proc proc : {0U, count / 2, count - 1}) require(exercise_job(**cluster, proc) || !was_checked);
}

/// Every job is made in reading, so a large count is slow by design, and teaches nothing.
bool may_queue_many(std::string_view text) {
  const std::string lower = to_lower(text);
  std::size_t at = 0;
  while ((at = lower.find("queue", at)) != std::string::npos) {
    const std::string_view line = std::string_view(lower).substr(at, lower.find_first_of("\r\n", at) - at);
    const auto is_exponent = [](char left, char right) { return submit::is_digit(left) && right == 'e'; };
    if (line.find_first_of("$\\<") != std::string_view::npos ||
        std::ranges::count_if(line, submit::is_digit) > 2 ||
        std::ranges::adjacent_find(line, is_exponent) != line.end()) {
      return true;
    }
    at += line.size();
  }
  return false;
}

void read_as_file(std::string_view text) {
  testing::MemoryHost host;
  host.files.insert({{"job.sub", "executable = job.sh\n" + std::string(text)},
                     {"list", "a, 1\n\"b c\" 2\n$(x)\n"},
                     {"d/in.dat", "x"},
                     {"inc", "x = $(x) y\n"}});
  std::vector<std::string> warnings;
  const submit::Request request{.file = "job.sub", .any_feature = text.size() % 2 == 0};
  auto reading = read_submit_file(request, {.facts = testing::sample_facts(), .seed = 1}, host, warnings);
  require(reading || reading.error().code != ErrorCode::internal);
  if (reading && reading->job_count > 0) exercise(std::move(reading->description), true);
}

void read_as_message(std::string_view text) {
  ClusterDescription description{.directory = "/work", .environment = {"A=1", "odd", "=", ""}};
  QueueStatement statement{
      .commands = {{"executable", "job.sh"}}, .variables = {"x", "y"}, .jobs_per_item = 2};
  for (const std::string_view line : submit::split(text, "\n")) {
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) {
      description.items.push_back(line);
    } else {
      statement.commands.push_back(
          {std::string(line.substr(0, equals)), std::string(line.substr(equals + 1))});
    }
  }
  statement.item_count = static_cast<std::uint32_t>(description.items.size());
  description.statements.push_back(std::move(statement));
  exercise(std::move(description), false);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(data, data + size);
  if (!may_queue_many(text)) read_as_file(text);
  read_as_message(text);
  return 0;
}
