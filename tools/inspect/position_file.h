#pragma once

#include <string>

#include "base/status.h"

// The file in which `cellar changes` keeps its token.
namespace cellar::tools {

// Empty if the file is missing or empty.
Result<std::string> load_position(const std::string& path);
// Whenever the process or the machine stops, the file holds this token or the one before.
Status save_position(const std::string& path, const std::string& token);

}  // namespace cellar::tools
