#pragma once

#include "tools/cli/tool.h"

namespace cellar::tools {

Tool check_tool();

}  // namespace cellar::tools
