#pragma once

#include "tools/console/core/result_grid.h"

namespace cellar::tools::console {

// Puts the reply to a command into rows and columns. `name` is the server's for it, such as "ctable|info". Returns the
// cursor that goes on from a page of a scan, or nothing.
std::string lay_out_reply(std::string_view name, const Words& command, const Reply& reply, ResultGrid& grid);

}  // namespace cellar::tools::console
