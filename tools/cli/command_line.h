#pragma once

#include <vector>

#include "tools/cli/tool.h"

namespace cellar::tools {

// Runs the tool that the arguments name. Returns the exit status: 0, 1 when the tool failed, 2 for bad arguments.
int run_command_line(int argc, char** argv, const std::vector<Tool>& tools);

}  // namespace cellar::tools
