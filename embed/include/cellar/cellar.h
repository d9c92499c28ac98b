#pragma once

// Cellar's C++ API. Include only this header, and link Cellar::cellar; cellar::Server also needs Cellar::server.
// The manual is docs/embedding.md.

#include <cellar/v1/database.h>
#include <cellar/v1/keys.h>
#include <cellar/v1/server.h>

namespace cellar {
using namespace v1;
}  // namespace cellar
