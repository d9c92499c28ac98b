#pragma once

#include "tools/cli/tool.h"

namespace cellar::tools {

Tool balance_tool();

}  // namespace cellar::tools
