#pragma once

#include "base/function_ref.h"
#include "tools/console/api/api.h"
#include "tools/console/guard.h"

namespace cellar::tools::console {

// Serves the pages and the API until the process ends. Once it listens, it gives `announce` the address to open.
Status serve_http(Address address, Api& api, FunctionRef<Status(std::string url)> announce);

}  // namespace cellar::tools::console
