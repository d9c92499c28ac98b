#pragma once

#include "tools/cli/tool.h"

namespace cellar::tools {

Tool import_tool();

}  // namespace cellar::tools
