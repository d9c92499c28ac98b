#pragma once

#include "tools/cli/tool.h"

namespace cellar::tools {

Tool cluster_tool();

}  // namespace cellar::tools
