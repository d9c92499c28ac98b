#pragma once

#include "tools/cli/tool.h"

namespace cellar::tools {

Tool crawl_tool();
Tool ingest_tool();
Tool rank_tool();
Tool search_tool();

}  // namespace cellar::tools
