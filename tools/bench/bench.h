#pragma once

#include "tools/cli/tool.h"

namespace cellar::tools {

// cellar bench: measures a server under the workloads in workloads.cpp.
Tool bench_tool();

}  // namespace cellar::tools
