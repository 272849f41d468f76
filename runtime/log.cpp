#include "runtime/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "messages/text.hpp"

namespace kettle::log {
namespace {

spdlog::level::level_enum to_spdlog(LogLevel level) {
  switch (level) {
    case LogLevel::debug: return spdlog::level::debug;
    case LogLevel::info: return spdlog::level::info;
    case LogLevel::warning: return spdlog::level::warn;
    case LogLevel::error: break;
  }
  return spdlog::level::err;
}

spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("kettle", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_level(spdlog::level::warn);
    return made;
  }();
  return instance;
}

}  // namespace

Result<> open(const std::filesystem::path& file, const LogConfig& config, bool also_to_standard_error) {
  try {
    auto sink =
        std::make_shared<spdlog::sinks::rotating_file_sink_mt>(file, config.max_bytes, config.rotated_files);
    if (!also_to_standard_error) logger().sinks().clear();
    logger().sinks().push_back(std::move(sink));
  } catch (const spdlog::spdlog_ex& problem) {
    return fail(ErrorCode::system, problem.what());
  }
  logger().set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  set_level(config.level);
  logger().flush_on(spdlog::level::debug);
  return {};
}

void set_level(LogLevel level) { logger().set_level(to_spdlog(level)); }

void write(LogLevel level, fmt::string_view format, fmt::format_args arguments) {
  if (!logger().should_log(to_spdlog(level))) return;
  logger().log(to_spdlog(level), printable(fmt::vformat(format, arguments)));
}

}  // namespace kettle::log
