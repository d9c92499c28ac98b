#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "tools/tables/definition.h"

// Keys and values are any bytes, while JSON and URLs hold text. So users' bytes cross the API escaped as inside
// redis-cli's double quotes: \\, \n, \r, \t and \xNN. The rest is UTF-8 that stands for itself.
namespace cellar::tools::console {

// Escapes invalid UTF-8, control characters, and characters that hide or reorder text. Stops before a character that
// would take it past `most` bytes.
std::string escape_bytes(std::string_view bytes, size_t most = std::string_view::npos);
Result<std::string> unescape_bytes(std::string_view text);

// A command as a line that redis-cli's prompt reads back.
std::string command_line(const Words& command);
// The words of such a line.
Result<Words> words_of(std::string_view line);

}  // namespace cellar::tools::console
