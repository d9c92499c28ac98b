#pragma once

#include "tools/cli/tool.h"

// The tools that show what a server's tables hold.
namespace cellar::tools {

Tool tables_tool();
Tool scan_tool();
Tool changes_tool();

}  // namespace cellar::tools
