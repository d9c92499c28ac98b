#pragma once

#include <fmt/core.h>

#include <string>

#include "base/status.h"

namespace cellar {

// Redis's levels.
enum class LogLevel : uint8_t { kDebug, kVerbose, kNotice, kWarning, kNothing };

// Until this is called nothing is logged. An empty name means standard output.
Status open_log(const std::string& file);
// Also logs there. The facility is 0 for user, then local0 to local7.
void open_syslog(const std::string& name, uint8_t facility);
void set_log_level(LogLevel level);
void write_log(LogLevel level, fmt::string_view format, fmt::format_args args);

// One line in the server's log. Users' bytes go through printable() first.
template <typename... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  write_log(level, format, fmt::make_format_args(args...));
}

}  // namespace cellar
