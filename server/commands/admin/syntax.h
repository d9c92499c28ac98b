#pragma once

#include <string_view>

#include "protocol/reply.h"

namespace cellar {

// Writes CommandSpec::syntax as the "arguments" of COMMAND DOCS, from which redis-cli builds its hints.
void write_argument_docs(std::string_view syntax, Reply& reply);

}  // namespace cellar
