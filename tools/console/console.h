#pragma once

#include "tools/cli/tool.h"

namespace cellar::tools {

Tool console_tool();

}  // namespace cellar::tools
