#pragma once

#include "tools/cli/tool.h"

namespace cellar::tools {

Tool sql_tool();

}  // namespace cellar::tools
