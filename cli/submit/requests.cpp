#include "cli/submit/requests.hpp"

#include <algorithm>
#include <filesystem>
#include <span>

#include "cli/assignment.hpp"
#include "config/submit/words.hpp"

namespace kettle::cli {
namespace {

class CommandLine {
 public:
  Result<> take(const Argument& argument) {
    if (argument.option.empty()) take_operand(argument.values.front());
    if (argument.option == "file") files_.push_back(argument.values.front());
    if (argument.option == "append") common_.appended.push_back(argument.values.front());
    if (argument.option != "queue") return {};
    if (common_.queue) return fail(ErrorCode::invalid_input, "-queue may be given only once");
    take_queue(argument.values);
    return {};
  }

  std::vector<submit::Request> requests(const Arguments& arguments) {
    if (const auto name = arguments.value("batch-name")) common_.appended.push_back("batch_name = " + *name);
    if (const auto id = arguments.value("batch-id")) common_.appended.push_back("batch_id = " + *id);
    common_.any_feature = arguments.has("dry-run");
    common_.check_inputs = !arguments.has("disable");
    common_.allow_crlf_script = arguments.has("allow-crlf-script");
    common_.warn_of_unused_keys = !arguments.has("unused");
    if (files_.empty()) files_.emplace_back(common_.queue ? "" : "-");
    std::vector<submit::Request> all(files_.size(), common_);
    for (std::size_t index = 0; index < files_.size(); ++index) all[index].file = files_[index];
    return all;
  }

  [[nodiscard]] bool names_a_file() const { return !files_.empty(); }

 private:
  void take_operand(const std::string& word) {
    if (word == "-" && common_.queue && common_.queue->ends_with("from")) {
      *common_.queue += " -";
      return;
    }

    (is_assignment(word) ? common_.assignments : files_).push_back(word);
  }

  /// The statement is one word, or else has `in`, `from` or `matching` among its words and takes them all.
  void take_queue(std::span<const std::string> words) {
    const bool in_pieces = std::ranges::any_of(
        words, [](const std::string& word) { return submit::is_one_of(word, "in from matching"); });
    const std::size_t taken = in_pieces ? words.size() : std::min<std::size_t>(words.size(), 1);
    common_.queue.emplace();
    for (const std::string& word : words.first(taken)) submit::append_piece(*common_.queue, " ", word);
    for (const std::string& word : words.subspan(taken)) take_operand(word);
  }

  submit::Request common_;
  std::vector<std::string> files_;
};

/// Or a slip such as `-dry-run job.sub` would destroy the submit file.
Result<> check_dry_run_target(const std::string& target, bool names_a_file,
                              const std::vector<submit::Request>& requests) {
  const bool overwrites = std::ranges::any_of(requests, [&target](const submit::Request& request) {
    std::error_code unknown;
    return std::filesystem::equivalent(target, request.file, unknown);
  });
  if (target == "-" || target == "/dev/null" || (names_a_file && !overwrites)) return {};
  return fail(ErrorCode::invalid_input,
              "-dry-run would write to " + target +
                  ". Give it a file to write or `-`, and then the submit file or `-`");
}

}  // namespace

Result<std::vector<submit::Request>> requests_from(const Arguments& arguments) {
  CommandLine line;
  for (const Argument& argument : arguments.all()) {
    if (auto taken = line.take(argument); !taken) return fail(taken.error());
  }
  const bool names_a_file = line.names_a_file();
  std::vector<submit::Request> requests = line.requests(arguments);
  if (const auto target = arguments.value("dry-run")) {
    if (auto safe = check_dry_run_target(*target, names_a_file, requests); !safe) return fail(safe.error());
  }
  return requests;
}

}  // namespace kettle::cli
