#pragma once

#include "base/function_ref.h"
#include "engine/capture.h"
#include "persistence/file_system.h"
#include "persistence/format.h"

namespace cellar {

// Writes all of a capture to an empty file, without syncing it, and returns the size. It gives up when `go_on` fails.
Result<uint64_t> write_snapshot(Capture& capture, FileHeader header, File& file, FunctionRef<Status()> go_on);

}  // namespace cellar
