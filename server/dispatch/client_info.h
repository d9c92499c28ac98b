#pragma once

#include <string>

#include "server/core/session.h"

namespace cellar {

// A session's line in CLIENT LIST, without the line break. For another thread's session, it needs the exclusive lock.
std::string describe_client(const Session& session);

// Whole seconds since that TimeSource::elapsed().
int64_t seconds_since(const Session& session, int64_t elapsed);

}  // namespace cellar
