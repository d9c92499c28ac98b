#pragma once

#include "tools/cli/tool.h"

namespace cellar::tools {

Tool migrate_tool();

}  // namespace cellar::tools
