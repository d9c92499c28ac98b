#pragma once

#include "server/config/config.h"

namespace cellar {

// Makes the configuration file give these settings. Only the lines of settings that differ are changed, so comments
// and order stay. The file is replaced whole or not at all.
// `user_lines` take the place of the file's.
Status rewrite_config_file(const Config& config, const std::vector<std::string>& user_lines);

}  // namespace cellar
