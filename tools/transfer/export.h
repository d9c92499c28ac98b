#pragma once

#include "tools/cli/tool.h"

namespace cellar::tools {

Tool export_tool();

}  // namespace cellar::tools
