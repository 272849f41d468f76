// kettle-url moves a job's files to and from URLs. runtime/url/request.hpp says how it is called.

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <sstream>

#include "messages/text.hpp"
#include "runtime/files/io.hpp"
#include "runtime/url/request.hpp"
#include "runtime/url/transfer.hpp"

namespace kettle::url {
namespace {

Result<Entry> entry_from(const std::string& value) {
  std::istringstream head(value);
  std::string flags;
  std::size_t name_length = 0;
  if (!(head >> flags >> name_length) || head.get() != ' ') return fail(system_error("kettle-url", EINVAL));
  const std::string rest = value.substr(static_cast<std::size_t>(head.tellg()));
  if (name_length > rest.size()) return fail(system_error("kettle-url", EINVAL));
  return Entry{{rest.substr(name_length), name_length == 0 ? "." : rest.substr(0, name_length)},
               flags.find(url_flag_optional) != std::string::npos};
}

Result<Request> request_from_environment() {
  Request request;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view variable = *each;
    const std::string_view name = variable.substr(0, variable.find('='));
    const std::string value(variable.substr(variable.find('=') + 1));
    if (name.starts_with(url_file_prefix)) {
      auto entry = entry_from(value);
      if (!entry) return fail(entry.error());
      request.entries.push_back(std::move(*entry));
    } else if (name.starts_with(url_plugin_prefix)) {
      request.plugins[to_lower(name.substr(url_plugin_prefix.size()))] = value;
    } else {
      request.environment.emplace_back(variable);
    }
  }
  return request;
}

Result<> run(std::span<char*> arguments) {
  const std::string_view verb = arguments.size() == 4 ? arguments[1] : "";
  if (verb != "fetch" && verb != "send")
    return fail(ErrorCode::invalid_input, "kettle-url is run by a worker");
  auto request = request_from_environment();
  if (!request) return fail(request.error());
  request->patience = {std::chrono::seconds(std::atoi(arguments[2])),
                       std::chrono::milliseconds(std::atoi(arguments[3]))};
  try {
    return verb == "fetch" ? fetch_all(*request) : send_all(*request);
  } catch (const std::filesystem::filesystem_error& error) {
    return fail(system_error("the sandbox", error.code().value()));
  }
}

int report(const Error& error) {
  // The slot reads only the end of the report, and must find the start of this line there.
  constexpr std::size_t longest = 1000;
  const std::string line =
      fmt::format("\n{} {}\n", error.system_code, printable(error.message).substr(0, longest));
  return write_all(STDERR_FILENO, line, url_report_name) ? url_failure_reported : url_failure_unreported;
}

}  // namespace
}  // namespace kettle::url

int main(int argc, char** argv) {
  const auto done = kettle::url::run({argv, static_cast<std::size_t>(argc)});
  if (!done) return kettle::url::report(done.error());
  ::unlink(kettle::url_report_name);
  return 0;
}
