#pragma once

#include "server/config/config.h"

namespace cellar {

// Makes the configuration file give these settings. Only the lines of settings that differ are changed, so comments
// and order stay. The file is replaced whole or not at all.
Status rewrite_config_file(const Config& config);

}  // namespace cellar
