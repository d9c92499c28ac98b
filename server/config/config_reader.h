#pragma once

#include "server/config/config.h"

// Reads the settings from a command line, as redis-server does.
namespace cellar {

// For the lines that only the layers above can judge.
struct ConfigChecks {
  bool (*is_command)(std::string_view name);
  // The words after `user`.
  Status (*check_user)(Words words);
};

// The arguments, less the program's name, are an optional file in redis.conf syntax, then --name value flags. A lone -
// stands for a further file on standard input. A failure lists every line and flag that was refused.
Result<Config> read_config(Words arguments, const ConfigChecks& checks);
// For a file alone, whose users and commands are not checked.
Result<Config> read_config_file(const std::string& path);

// Overwrites the values of secret settings in a command line, since other users can list a process's arguments.
void hide_secrets(std::span<char*> arguments);

}  // namespace cellar
