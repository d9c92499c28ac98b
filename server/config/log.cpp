#include "server/config/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/sinks/syslog_sink.h>

namespace cellar {
namespace {

spdlog::logger& logger() {
  static auto& instance = *new spdlog::logger("cellar");
  return instance;
}

spdlog::level::level_enum to_spdlog(LogLevel level) {
  using spdlog::level::level_enum;
  constexpr level_enum kLevels[] = {level_enum::trace, level_enum::debug, level_enum::info, level_enum::warn,
                                    level_enum::off};
  return kLevels[static_cast<size_t>(level)];
}

}  // namespace

Status open_log(const std::string& file) {
  try {
    logger().sinks().push_back(file.empty() ? spdlog::sink_ptr(std::make_shared<spdlog::sinks::stdout_sink_mt>())
                                            : std::make_shared<spdlog::sinks::basic_file_sink_mt>(file));
  } catch (const spdlog::spdlog_ex& failure) {
    return error("logfile: {}", failure.what());
  }
  logger().set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
  logger().flush_on(spdlog::level::trace);
  return {};
}

void open_syslog(const std::string& name, uint8_t facility) {
  const int code = facility == 0 ? LOG_USER : LOG_LOCAL0 + (facility - 1) * (LOG_LOCAL1 - LOG_LOCAL0);
  logger().sinks().push_back(std::make_shared<spdlog::sinks::syslog_sink_mt>(name, LOG_PID, code, false));
}

void set_log_level(LogLevel level) { logger().set_level(to_spdlog(level)); }

void write_log(LogLevel level, fmt::string_view format, fmt::format_args args) {
  if (logger().should_log(to_spdlog(level))) logger().log(to_spdlog(level), fmt::vformat(format, args));
}

}  // namespace cellar
