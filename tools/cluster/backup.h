#pragma once

#include <string>

#include "tools/client/client.h"

// A cluster's backup is a folder with one snapshot, which a lone server can open too.

namespace cellar::tools::cluster {

Status back_up(Client& client, const std::string& dir);
Status restore(Client& client, const std::string& dir);

}  // namespace cellar::tools::cluster
